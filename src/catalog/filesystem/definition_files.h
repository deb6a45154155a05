#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/tasks/context.h"
#include "table/table.h"

namespace lochan {

/// The filesystem catalog's table definitions. Each change to a name creates its next numbered version file,
/// so only one of two concurrent changes succeeds, and a delayed request changes nothing.
///
/// Version 0 is `_lochan/tables/<database>/<table>.json`, and later versions are in `<table>.versions/`
/// beside it. An empty version means that the name is free. A rename first records, under the old name, which
/// file it will create under the new name. It takes effect once that file holds the table.
class DefinitionFiles {
 public:
  DefinitionFiles(std::string warehouse, std::shared_ptr<Storage> storage, const Context& context)
      : warehouse_(std::move(warehouse)), storage_(std::move(storage)), context_(context) {}

  /// Sorted.
  std::vector<std::string> Names(const std::string& database);
  std::optional<TableDefinition> Find(const TableName& name) { return Read(name).table; }

  /// These return false in the same cases as CreateTable(), ReplaceTable() and DropTable() of a Catalog.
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
