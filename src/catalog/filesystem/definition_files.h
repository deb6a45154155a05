#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/tasks/context.h"
#include "table/table.h"

namespace lochan {

/// The filesystem catalog's table definitions. Each change to a name creates the next of its numbered files,
/// so of two changes at once only one succeeds, and a request that comes late changes nothing.
///
/// Number 0 is `_lochan/tables/<database>/<table>.json`, and the others are in `<table>.versions/` beside it.
/// An empty one says that the name is free. A rename first says under the old name which file it will create
/// under the new one, and has happened once that file has the table.
class DefinitionFiles {
 public:
  DefinitionFiles(std::string warehouse, std::shared_ptr<Storage> storage, const Context& context)
      : warehouse_(std::move(warehouse)), storage_(std::move(storage)), context_(context) {}

  /// Sorted.
  std::vector<std::string> Names(const std::string& database);
  std::optional<TableDefinition> Find(const TableName& name) { return Read(name).table; }

  /// These return false as the Catalog's methods do.
  bool Create(const TableDefinition& table);
  bool Replace(const TableDefinition& before, const TableDefinition& after);
  bool Drop(const TableDefinition& table);

 private:
  struct State {
    std::int64_t next = 0;  ///< The number of the next change.
    std::optional<TableDefinition> table;
    std::string pending;  ///< The file that an unfinished rename of the table is to create.
  };

  std::string StemOf(const TableName& name) const;
  std::string PathOf(const TableName& name, std::int64_t number) const;
  State Read(const TableName& name);
  State Interpret(const TableName& name, std::int64_t number, const std::string& text) const;
  std::string TextOf(const FileInfo& version);
  bool Append(const TableName& name, const State& state, const std::string& text);
  bool Rename(const State& from, const TableDefinition& after);

  const std::string warehouse_;
  const std::shared_ptr<Storage> storage_;
  const Context context_;
  std::mutex mutex_;
  std::pair<FileInfo, std::string> last_read_;
};

}  // namespace lochan
