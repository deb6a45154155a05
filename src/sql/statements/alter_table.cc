#include "base/errors.h"
#include "sql/statements/execute.h"
#include "table/lifecycle/new_schema.h"

namespace lochan {
namespace {

Result Alter(Session& session, const TableReference& name,
             const std::function<void(const TableKind&, TableSchema&)>& change) {
  const auto [table, branch] = session.RequireTarget(name);
  const TableKind& kind = table.kind();
  return kind.Alter(session.host(), table, branch, [&](TableSchema& schema) { change(kind, schema); });
}

}  // namespace

Result Execute(Session& session, const statement::SetProperties& set) {
  return Alter(session, set.table, [&](const TableKind& /*kind*/, TableSchema& schema) {
    for (const auto& [key, value] : set.properties) {
      CheckTableProperty(key);
      schema.options.Set(key, value);
    }
  });
}

Result Execute(Session& session, const statement::UnsetProperties& unset) {
  return Alter(session, unset.table, [&](const TableKind& /*kind*/, TableSchema& schema) {
    for (const std::string& key : unset.keys) {
      // The key may be one for a column, or another engine's.
      if (Options::Map values = schema.options.values(); values.erase(key) > 0) {
        schema.options = Options(std::move(values));
        continue;
      }
      const OptionInfo& option = FindOption(key);
      if (!unset.if_exists && !schema.options.Has(option)) {
        Fail(ErrorCode::kNotFound, "The table does not set '{}'. Add IF EXISTS to accept that.", key);
      }
      schema.options.Unset(option);
    }
  });
}

Result Execute(Session& session, const statement::AddColumns& add) {
  return Alter(session, add.table, [&](const TableKind& /*kind*/, TableSchema& schema) {
    for (const Field& column : add.columns) AppendColumn(schema, column);
  });
}

Result Execute(Session& session, const statement::RenameColumn& rename) {
  return Alter(session, rename.table, [&](const TableKind& kind, TableSchema& schema) {
    kind.RenameColumn(schema, rename.column, rename.to);
  });
}

Result Execute(Session& session, const statement::DropColumns& drop) {
  return Alter(session, drop.table, [&](const TableKind& kind, TableSchema& schema) {
    kind.DropColumns(schema, drop.columns, drop.if_exists);
  });
}

}  // namespace lochan
