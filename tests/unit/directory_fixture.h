#pragma once

#include <arrow/api.h>

#include "hooked_storage.h"
#include "storage/bulk.h"
#include "support.h"
#include "table/directory/directory_table.h"
#include "table/scan/scanner.h"

namespace lochan {

/// A table of rows (v, d), partitioned by d.
class DirectoryFixture : public testing::Test {
 protected:
  using Rows = std::vector<std::pair<std::int64_t, std::int64_t>>;

  class RowsSource final : public RowSource {
   public:
    explicit RowsSource(Rows rows) : rows_(std::move(rows)) {}

    std::shared_ptr<arrow::RecordBatch> Next() override {
      std::vector<std::int64_t> v;
      std::vector<std::int64_t> d;
      for (; next_ < rows_.size() && v.size() < 1000; ++next_) {
        v.push_back(rows_[next_].first);
        d.push_back(rows_[next_].second);
      }
      const auto count = std::ssize(v);
      if (count == 0) return nullptr;
      return arrow::RecordBatch::Make(
          ToArrowSchema(Fields()), count,
          {std::make_shared<arrow::Int64Array>(count, arrow::Buffer::FromVector(v)),
           std::make_shared<arrow::Int64Array>(count, arrow::Buffer::FromVector(d))});
    }

   private:
    Rows rows_;
    std::size_t next_ = 0;
  };

  static std::vector<Field> Fields() { return {{"v", {TypeKind::kBigInt}}, {"d", {TypeKind::kBigInt}}}; }

  /// One row of `value` in each of that many partitions.
  static Rows OnePerPartition(std::int64_t value, int partitions) {
    Rows rows;
    for (int d = 0; d < partitions; ++d) rows.emplace_back(value, d);
    return rows;
  }

  DirectoryTable Table() const {
    return {{.name = {"db", "t"}, .location = scratch_.path(), .schema = {Fields(), {"d"}, options_}},
            {storage_, {.cancellation = &cancellation_}},
            registry_};
  }

  WriteSummary Write(WriteMode::Kind kind, Rows rows) const {
    const DirectoryTable table = Table();
    RowsSource source(std::move(rows));
    return table.Write({kind}, &source);
  }
  WriteSummary Append(Rows rows) const { return Write(WriteMode::Kind::kAppend, std::move(rows)); }
  WriteSummary Overwrite(Rows rows) const {
    return Write(WriteMode::Kind::kDynamicOverwrite, std::move(rows));
  }

  /// This and Read() take the hooks off first.
  void Recover() const {
    storage_->before = storage_->after = nullptr;
    Table().Recover({.report = [](auto, const auto&) {}});
  }

  /// In the order of the scan.
  Rows Read() const {
    storage_->before = storage_->after = nullptr;
    const DirectoryTable table({.location = scratch_.path(), .schema = {Fields(), {"d"}, options_}},
                               {storage_});
    const std::unique_ptr<ScanPlan> plan = table.Plan({});
    Scanner scanner(*plan, {0, 1}, {}, 1 << 20);
    Rows rows;
    while (const std::optional<Scanner::Piece> piece = scanner.Next()) {
      while (const std::shared_ptr<arrow::RecordBatch> batch = piece->rows->Next()) {
        for (std::int64_t i = 0; i < batch->num_rows(); ++i) {
          rows.emplace_back(std::get<std::int64_t>(ValueAt(*batch->column(0), i)),
                            std::get<std::int64_t>(ValueAt(*batch->column(1), i)));
        }
      }
    }
    return rows;
  }

  std::int64_t CountFiles(std::string_view suffix) const {
    return std::ranges::count_if(
        ListAll(*MakeLocalStorage(), {.prefix = scratch_.path() + "/", .recursive = true}).files,
        [&](const FileInfo& file) { return file.path.ends_with(suffix); });
  }

  ScratchDirectory scratch_;
  Options options_;
  Cancellation cancellation_;
  std::shared_ptr<HookedStorage> storage_ = std::make_shared<HookedStorage>();
  std::shared_ptr<PartitionRegistry> registry_;
};

}  // namespace lochan
