#pragma once

#include <span>

#include "table/paimon/metadata/layout.h"
#include "table/paimon/read/aggregate.h"
#include "table/paimon/read/sort_keys.h"

namespace lochan::paimon {

/// Merges all the rows of each primary key into one, as the table's `merge-engine` says. Thread-safe.
class MergeEngine {
 public:
  enum class Kind : std::uint8_t { kDeduplicate, kPartialUpdate, kAggregation, kFirstRow };

  /// What the merged rows are for.
  enum class Use : std::uint8_t {
    kQuery,        ///< They have the wanted columns, and no deletes.
    kLastLevel,    ///< They have input_fields(), and no deletes.
    kHigherLevel,  ///< They have input_fields(). Deletes stay, since they hide older rows elsewhere.
  };

  /// `wanted` are positions in the schema.
  MergeEngine(const TableSchema& schema, const Layout& layout, const std::vector<int>& wanted);

  static Kind KindOf(const Options& options);
  /// Whether a row that deletes removes its key.
  static bool HonoursDeletes(const Options& options);
  /// Refuses options that contradict each other.
  static void Validate(const TableSchema& schema, const Layout& layout);

  /// The columns that Merge() must be given: the wanted columns, others that merging needs, the sequence
  /// number and the row kind.
  const std::vector<Field>& input_fields() const { return fields_; }
  /// Whether merging some of a key's rows, and then the result with the others, gives what merging all at
  /// once does.
  bool can_merge_in_steps() const { return kind_ == Kind::kDeduplicate || kind_ == Kind::kFirstRow; }
  /// Whether, of a key's rows above level 0, only the one at the lowest level counts. See
  /// Layout::compacts_by_lookup.
  bool has_whole_results() const { return has_whole_results_; }

  /// Whether a delete row must have null in that column, because later rows would start from its value.
  bool IsClearedByDelete(int column) const;
  arrow::ArrayVector KeysOf(const arrow::RecordBatch& rows) const;

  /// `sorted` selects some of `rows`, ordered by key, and has all the rows of each of its keys. Of two rows
  /// with the same sequence number, the later in `sorted` counts as the newer.
  std::shared_ptr<arrow::RecordBatch> Merge(const arrow::RecordBatch& rows, const SortKeys& keys,
                                            std::span<const SortKeys::Item> sorted, Use use) const;

 private:
  class Merging;

  struct Column {
    std::optional<Aggregate> aggregate;  ///< Nothing for a key.
    bool has_function = false;           ///< Whether an option chose the aggregate.
    int group = -1;                      ///< Its sequence group.
    bool orders_group = false;
  };

  int Need(const TableSchema& schema, int column);
  void ChooseAggregates(const TableSchema& schema, const std::vector<int>& group_of);

  Kind kind_;
  bool ignore_delete_;
  bool delete_removes_;
  bool descending_;
  bool has_whole_results_;
  std::size_t wanted_;
  // Columns are positions in `fields_`.
  std::vector<Field> fields_;
  std::vector<int> keys_;
  std::vector<int> sequence_;
  std::vector<std::vector<int>> groups_;  ///< The columns that order each sequence group.
  std::vector<Column> columns_;
};

}  // namespace lochan::paimon
