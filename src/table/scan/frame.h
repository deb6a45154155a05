#pragma once

#include "table/table.h"

#include <atomic>

namespace lochan {

/// What is known of a stream, which unlike a table gives each of its rows only once.
struct StreamState {
  std::atomic<bool> was_read = false;
};

/// Rows that a program hands over, to be read once.
class Frame {
 public:
  /// It leaves out the index that pandas adds to a filtered frame.
  /// `stream` is null for a table. Rows of a stream that has been read from before are refused.
  explicit Frame(std::shared_ptr<arrow::RecordBatchReader> batches,
                 std::shared_ptr<StreamState> stream = nullptr);

  const std::vector<std::string>& names() const { return names_; }
  /// The columns of a table that could hold it.
  std::vector<Field> Fields() const;
  /// Whether the column has times in a finer unit than milliseconds.
  bool HasFineTimes(std::size_t column) const;
  /// Refuses a column for which Fields() can only guess.
  void RequireTypes() const;

  /// Refuses a column whose type cannot be converted to its field's. `fields` has one entry for each of
  /// names().
  void CheckTypes(const std::vector<Field>& fields) const;
  /// In batches of bounded length. A column that has its field's type is not copied.
  std::unique_ptr<RowSource> RowsAs(std::vector<Field> fields) const;

  /// Whether the frame is a stream that has been read from before, or that has no batch at all. This may read
  /// one batch ahead.
  bool IsSpent() const;

 private:
  std::shared_ptr<arrow::RecordBatchReader> batches_;
  std::vector<int> columns_;
  std::vector<std::string> names_;
};

/// For a query, which can scan it once.
class FrameTable : public Table {
 public:
  virtual const Frame& frame() const = 0;

  /// As DigestRows(), of all its rows: it reads those that are left. 0 unless it was made with `digests`.
  virtual std::uint64_t Digest() const = 0;
};
std::shared_ptr<const FrameTable> MakeFrameTable(const std::string& name, Frame frame, bool digests);

}  // namespace lochan
