#include "table/paimon/read/column_files.h"

#include <arrow/api.h>

#include <algorithm>

#include "base/errors.h"

namespace lochan::paimon {
namespace {

class SideBySide final : public RowSource {
 public:
  SideBySide(const std::shared_ptr<Storage>& storage, const Section& section,
             const std::vector<Field>& columns)
      : schema_(ToArrowSchema(columns)), path_(section.runs[0][0].location.path) {
    std::map<std::size_t, std::vector<Field>> by_file;
    if (columns.empty()) by_file[0];
    for (const Field& column : columns) {
      const auto found =
          std::ranges::find_if(section.runs, [&](const auto& run) { return run[0].PositionOf(column) >= 0; });
      const std::size_t file = found != section.runs.end() ? found - section.runs.begin() : 0;
      places_.emplace_back(file, by_file[file].size());
      by_file[file].push_back(column);
    }
    for (auto& [file, own] : by_file)
      parts_[file].rows =
          ReadInTurn(storage, section.runs[file], std::make_shared<const Projection>(std::move(own)));
  }

  std::shared_ptr<arrow::RecordBatch> Next() override {
    std::int64_t count = INT64_MAX;
    std::size_t ended = 0;
    for (auto& [file, part] : parts_) {
      if (!part.batch || part.batch->num_rows() == 0) part.batch = part.rows->Next();
      if (part.batch) {
        count = std::min(count, part.batch->num_rows());
      } else {
        ++ended;
      }
    }
    if (ended == parts_.size()) return nullptr;
    if (ended > 0)
      Fail(ErrorCode::kCorrupt,
           "{} and the files with its other columns differ in length. Roll the table back.", path_);
    arrow::ArrayVector columns;
    for (const auto& [file, column] : places_)
      columns.push_back(parts_[file].batch->column(column)->Slice(0, count));
    for (auto& [file, part] : parts_) part.batch = part.batch->Slice(count);
    return arrow::RecordBatch::Make(schema_, count, std::move(columns));
  }

 private:
  struct Part {
    std::unique_ptr<RowSource> rows;
    std::shared_ptr<arrow::RecordBatch> batch;  // What is left of the last one.
  };

  std::shared_ptr<arrow::Schema> schema_;
  std::string path_;
  std::vector<std::pair<std::size_t, int>>
      places_;  // Each column's file, and its position among that file's.
  std::map<std::size_t, Part> parts_;
};

}  // namespace

std::vector<Section> GroupByRowIds(std::vector<DataFile> files) {
  std::erase_if(files, [](const DataFile& file) { return FormatOf(*file.entry) == "blob"; });
  std::ranges::stable_sort(files, {}, [](const DataFile& file) {
    return std::pair(file.entry->first_row_id, -file.entry->max_sequence);
  });
  std::vector<Section> sections;
  for (DataFile& file : files) {
    const Entry& own = *file.entry;
    const Entry* last = sections.empty() ? nullptr : sections.back().runs[0][0].entry;
    if (last == nullptr || !last->first_row_id || *own.first_row_id >= *last->first_row_id + last->rows) {
      sections.emplace_back();
    } else if (own.first_row_id != last->first_row_id || own.rows != last->rows) {
      Fail(ErrorCode::kUnsupported,
           "{} has columns for only some rows of {}, which lochan cannot follow. Compact the table with "
           "Flink or Spark.",
           file.location.path, last->name);
    }
    sections.back().runs.push_back({std::move(file)});
  }
  // One file's vector stands for the whole range.
  for (Section& section : sections) {
    const auto with_vector =
        std::ranges::find_if(section.runs, [](const auto& run) { return run[0].vector.has_value(); });
    if (with_vector == section.runs.end()) continue;
    for (std::vector<DataFile>& run : section.runs) run[0].vector = std::optional((*with_vector)[0].vector);
  }
  return sections;
}

std::unique_ptr<RowSource> ReadSideBySide(const std::shared_ptr<Storage>& storage, const Section& section,
                                          const std::vector<Field>& columns) {
  return std::make_unique<SideBySide>(storage, section, columns);
}

}  // namespace lochan::paimon
