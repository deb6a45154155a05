#pragma once

#include <map>
#include <memory>

#include "schema/value.h"

namespace lochan {

/// Gives ids, by name, to the columns of files that were written without ids. The children of the root are
/// the top-level columns.
struct NameMapping {
  std::vector<std::string> names;
  std::int32_t id = -1;
  std::vector<NameMapping> children;

  /// The child with this id, or null.
  const NameMapping* Find(std::int32_t child_id) const;
};

/// Rules for finding a file's columns by field id, at every depth. For an id that the file lacks, the first
/// of these that applies is used: the partition's value, the name mapping, the default, null.
struct FieldIdRules {
  std::map<std::int32_t, Value> partition_values;
  std::shared_ptr<const NameMapping> name_mapping;
  /// Default values by field id. For a row, any non-null value means a row made of its fields' defaults.
  std::shared_ptr<const std::map<std::int32_t, Value>> defaults;
  /// If set, a field that the file lacks is an error, and is not filled in.
  bool all_required = false;
  /// For a file without any ids, if there is no name mapping: its columns have the ids 1, 2, 3 and so on.
  /// Otherwise they are found by their names today, as the fields inside them are in either case.
  bool numbers_by_position = false;
};

/// A column of a file, or a field of one. The id is -1 if it has none.
struct FileColumn {
  std::string name;
  std::int32_t id = -1;
};

/// The key of an Arrow field's metadata under which readers give its id.
inline constexpr const char* kFieldIdKey = "PARQUET:field_id";

/// Finds a table's fields among a file's, at one depth: by name, or by id if there are rules.
class FieldFinder {
 public:
  FieldFinder() = default;
  /// For the top level. `rules` may be null, and must outlive the finder.
  explicit FieldFinder(const FieldIdRules* rules)
      : rules_(rules), mapping_(rules != nullptr ? rules->name_mapping.get() : nullptr) {}

  bool by_id() const { return rules_ != nullptr; }
  /// For a file that has no ids, and no name mapping to give it any.
  void MatchNamesToo() { matches_names_ = true; }

  /// The field's position in `columns`, or -1.
  int Find(const std::vector<FileColumn>& columns, const Field& field) const;

  /// For the fields inside `field`.
  FieldFinder Inside(const Field& field) const;

  /// What a field that was not found holds in every row.
  Value Fill(const Field& field) const;
  std::shared_ptr<arrow::Array> Fill(const Field& field, std::int64_t rows) const;

 private:
  const FieldIdRules* rules_ = nullptr;
  const NameMapping* mapping_ = nullptr;
  bool matches_names_ = false;
};

}  // namespace lochan
