#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "input/cell_spellings.h"
#include "input/path_keys.h"
#include "table/table.h"

namespace lochan {

/// The files that a query names, as a table: their columns, and then the keys of their directories.
class FilesTable final : public Table {
 public:
  /// Opens a file by its position. Thread-safe.
  using Open = std::function<std::unique_ptr<FileReader>(std::size_t file, std::shared_ptr<const ReadRequest>,
                                                         const BoundsTest&)>;

  struct Column {
    Field field;
    std::size_t files = 0;  ///< How many files have the column.
    TextFacts text;
  };

  /// If a column and a directory key have the same name, the column wins if every file has it, and otherwise
  /// the key does.
  FilesTable(const std::string& pattern, std::vector<FileInfo> files, std::vector<Column> columns,
             PathKeys keys, std::int64_t rows, Open open);

  const TableDefinition& definition() const override { return definition_; }
  /// The path of each row's file, under the name that DuckDB's own readers give it.
  std::optional<Field> hidden_column() const override { return Field{"filename"}; }
  std::unique_ptr<ScanPlan> Plan(const ScanFilter& filter) const override;

  bool can_plan_again() const override { return true; }
  const TextFacts* FactsOf(int column) const override { return &facts_.at(column); }

 private:
  class FilesPlan;

  TableDefinition definition_;
  std::vector<FileInfo> files_;
  std::vector<Partition> keys_;  ///< For each file: its key values, and then its path.
  std::vector<TextFacts> facts_;
  std::int64_t rows_;
  Open open_;
};

}  // namespace lochan
