#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "format/file_format.h"
#include "options/option_list.h"
#include "schema/partition_names.h"
#include "schema/table_schema.h"

namespace lochan {

struct TableName {
  std::string database;  ///< A nested one has dots between its levels.
  std::string table;
  std::string catalog;  ///< The name under which its catalog is attached. Empty for the default catalog.

  /// The database as statements name it.
  std::string FullDatabase() const { return catalog.empty() ? database : catalog + "." + database; }
  std::string ToString() const { return database.empty() ? table : FullDatabase() + "." + table; }
  auto operator<=>(const TableName&) const = default;
};

class TableKind;
class WritableTable;

/// What a catalog knows about a table.
struct TableDefinition {
  TableName name;
  /// Stays through a rename; a new table of the same name has another. Empty if no catalog knows the table.
  std::string id;
  std::string location;
  bool external = false;  ///< Its files are the user's, and stay when it is dropped.
  TableSchema schema;     ///< Without columns for a kind with snapshots, which keeps its own.
  /// For a kind whose state is one metadata file: the catalog owns the table, and did not merely register its
  /// location. Only then is it written.
  bool is_owned = false;
  /// Of such a table, the metadata file that the catalog names, spelled as it is stored. It may name none.
  std::string metadata_file;

  /// The one that its option `type` names.
  const TableKind& kind() const;
};

/// Which rows a scan needs. It may return others too.
struct ScanFilter {
  Filter filter;
  /// Optional: whether a partition, or any below a leading run of values, may hold wanted rows.
  /// Called only on the thread that plans.
  std::function<bool(const Partition&)> may_contain;
  /// Whether a commit of the same statement fails if these rows have changed meanwhile.
  bool is_validated = true;
};

/// The files that a scan will read.
class ScanPlan {
 public:
  virtual ~ScanPlan() = default;

  virtual std::size_t file_count() const = 0;
  virtual const FileInfo& file(std::size_t index) const = 0;
  /// The delete files that apply to a file, as small numbers that delete_path() knows.
  virtual std::span<const std::uint32_t> deletes(std::size_t /*index*/) const { return {}; }
  virtual std::string delete_path(std::uint32_t /*number*/) const { return ""; }
  /// Nothing for a table without partitions.
  virtual std::optional<std::size_t> partition_count() const = 0;
  /// From stored statistics, which may be stale: good for choosing a plan, never for answering a query.
  virtual std::optional<std::int64_t> estimated_rows() const = 0;

  /// The same scan under a stricter filter. Null if that needs more than the plan knows.
  virtual std::unique_ptr<ScanPlan> Narrowed(const Filter& /*filter*/) const { return nullptr; }

  /// Whether a file must be read by whoever reads the one before it.
  virtual bool follows(std::size_t /*index*/) const { return false; }
  /// The files from `begin` up to `end`, for Table::Restore() in any process. Nothing if they are not files.
  virtual std::optional<std::string> Save(std::size_t /*begin*/, std::size_t /*end*/) const {
    return std::nullopt;
  }

  /// The partition of a file. Only the plans of a WritableTable say it.
  virtual Partition partition_of(std::size_t /*index*/) const { return {}; }

  /// False if some file may have rows of several partitions, since it is older than a partition key.
  virtual bool knows_partitions() const { return true; }
  /// Whether Project() takes kPositionColumn, a BIGINT with each row's position in its file. A plan that
  /// leaves out deleted rows must, if its table can have rows changed by their positions.
  virtual bool has_positions() const { return false; }
  static constexpr int kPositionColumn = -1;

  /// Opens a file by its index. Thread-safe, and valid while the plan is.
  using Opener = std::function<std::unique_ptr<FileReader>(std::size_t index)>;
  /// `columns` are positions in the table's schema.
  virtual Opener Project(std::vector<int> columns) const = 0;
};

/// What the type that was found for a text file's column does not show.
struct TextFacts {
  /// A cell that the column's type would spell otherwise, as it does `1.10`.
  std::optional<std::string> respelled;
  /// The column is text because it is bound for text, and all its cells are numbers.
  bool has_only_numbers = false;
  bool has_fractions = false;  ///< And not all of those are integers.
};

/// A table of any kind, as queries see it.
class Table {
 public:
  virtual ~Table() = default;
  virtual const TableDefinition& definition() const = 0;
  /// A column that a query gets only by naming it, and not through `*`. Plans take it as the one after the
  /// last.
  virtual std::optional<Field> hidden_column() const { return std::nullopt; }

  /// The plan is valid while the table is.
  virtual std::unique_ptr<ScanPlan> Plan(const ScanFilter& filter) const = 0;
  /// Whether a later plan for fewer rows sees the same version, and may have fewer files or row groups.
  virtual bool can_plan_again() const { return false; }
  /// The plan that ScanPlan::Save() described, without a look at what the table holds now.
  virtual std::unique_ptr<ScanPlan> Restore(std::string_view /*saved*/, const Filter& /*filter*/) const {
    return nullptr;
  }

  /// What `list` finds for a pattern that a query names in the table's directory, with all of each commit or
  /// none. `list` must stay valid until the statement ends.
  virtual std::vector<FileInfo> Glob(const std::string& /*pattern*/,
                                     const std::function<std::vector<FileInfo>()>& list) const {
    return list();
  }

  /// Null unless the column's type was found by reading the files.
  virtual const TextFacts* FactsOf(int /*column*/) const { return nullptr; }

  /// Null unless lochan can write it.
  virtual const WritableTable* writable() const { return nullptr; }
};

}  // namespace lochan
