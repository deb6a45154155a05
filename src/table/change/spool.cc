#include "table/change/spool.h"

#include <arrow/api.h>

#include <arrow/util/byte_size.h>

#include "base/arrow_status.h"
#include "table/scan/one_piece.h"
#include "table/scan/planned_table.h"

namespace lochan {
namespace {

class SpoolPlan final : public ScanPlan {
 public:
  SpoolPlan(Spool& spool, std::string name) : spool_(spool), file_{std::move(name)} {}

  std::size_t file_count() const override { return 1; }
  const FileInfo& file(std::size_t /*index*/) const override { return file_; }
  std::optional<std::size_t> partition_count() const override { return std::nullopt; }
  std::optional<std::int64_t> estimated_rows() const override { return spool_.row_count(); }

  Opener Project(std::vector<int> columns) const override {
    return [&spool = spool_, columns = std::move(columns)](std::size_t /*index*/) {
      return std::make_unique<OnePiece>(std::vector<std::int64_t>{0},
                                        [&spool, columns] { return SelectColumns(spool.Read(), columns); });
    };
  }

 private:
  Spool& spool_;
  FileInfo file_;
};

}  // namespace

class Spool::Reader final : public RowSource {
 public:
  explicit Reader(Spool& spool) : spool_(spool) {}

  std::shared_ptr<arrow::RecordBatch> Next() override {
    if (next_ == spool_.batches_.size()) return nullptr;
    const RowRange rows = spool_.file_.Get(spool_.batches_[next_++]);
    return Gather({&rows, 1});
  }

 private:
  Spool& spool_;
  std::size_t next_ = 0;
};

void Spool::Add(const std::shared_ptr<arrow::RecordBatch>& rows) {
  if (rows->num_rows() == 0) return;
  const RowRange all = AllRowsOf(rows);
  batches_.push_back(file_.Put({&all, 1}, Unwrap(arrow::util::ReferencedBufferSize(*rows))));
  row_count_ += rows->num_rows();
}

void Spool::AddAll(RowSource& rows) {
  while (const std::shared_ptr<arrow::RecordBatch> batch = rows.Next()) Add(batch);
}

std::unique_ptr<RowSource> Spool::Read() { return std::make_unique<Reader>(*this); }

std::shared_ptr<const Table> TableOfSpool(TableName name, std::shared_ptr<Spool> spool) {
  const TableDefinition definition{.name = std::move(name), .schema = {spool->fields()}};
  auto plan = [spool = std::move(spool), shown = definition.name.ToString()](const ScanFilter& /*filter*/) {
    return std::make_unique<SpoolPlan>(*spool, shown);
  };
  return std::make_shared<PlannedTable>(definition, std::move(plan));
}

}  // namespace lochan
