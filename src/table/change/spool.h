#pragma once

#include "table/table.h"
#include "table/write/spill_file.h"

namespace lochan {

/// Holds rows in a temporary file, so that they can be read later, and more than once. Add them all first.
class Spool {
 public:
  explicit Spool(std::vector<Field> fields) : fields_(std::move(fields)), file_(ToArrowSchema(fields_)) {}

  void Add(const std::shared_ptr<arrow::RecordBatch>& rows);
  void AddAll(RowSource& rows);

  const std::vector<Field>& fields() const { return fields_; }
  std::int64_t row_count() const { return row_count_; }

  /// In the order added. The result must not outlive the spool. Thread-safe.
  std::unique_ptr<RowSource> Read();

 private:
  class Reader;

  std::vector<Field> fields_;
  SpillFile file_;
  std::vector<ByteRange> batches_;
  std::int64_t row_count_ = 0;
};

/// The spool's rows, for a query.
std::shared_ptr<const Table> TableOfSpool(TableName name, std::shared_ptr<Spool> spool);

}  // namespace lochan
