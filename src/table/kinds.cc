#include "table/kinds.h"

#include "table/directory/kind.h"
#include "table/iceberg/kind.h"
#include "table/paimon/kind.h"

namespace lochan {

// A new kind is a folder beside this file, and its name here.
std::span<const TableKind* const> AllKinds() {
  static const std::array kinds = {&DirectoryKind(), &PaimonKind(), &IcebergKind()};
  return kinds;
}

const TableKind& KindOfPlainFiles() { return DirectoryKind(); }

const TableKind* FindKind(std::string_view name) {
  for (const TableKind* kind : AllKinds()) {
    if (kind->traits().name == name && kind != &KindOfPlainFiles()) return kind;
  }
  return nullptr;
}

const TableKind& KindOf(const Options& options) {
  for (const TableKind* kind : AllKinds()) {
    if (options.Is(option::kType, kind->traits().type)) return *kind;
  }
  return PaimonKind();
}

const TableKind& TableDefinition::kind() const { return KindOf(schema.options); }

const TableKind& KindAt(Storage& storage, std::string_view path) {
  for (const TableKind* kind : AllKinds()) {
    if (kind->IsAt(storage, path)) return *kind;
  }
  return IcebergKind();
}

TableDefinition TableAt(const TableKind& kind, TableName name, std::string location) {
  TableDefinition table{.name = std::move(name), .location = std::move(location)};
  table.schema.options.Set(option::kType.key, kind.traits().type);
  return table;
}

}  // namespace lochan
