#include "table/scan/keyed_projection.h"

#include <arrow/api.h>

#include <algorithm>

#include "table/scan/mapped_file.h"

namespace lochan {
namespace {

int PositionOf(const std::vector<int>& columns, int column) {
  const auto found = std::ranges::find(columns, column);
  return found == columns.end() ? -1 : static_cast<int>(found - columns.begin());
}

}  // namespace

class KeyedProjection::Rows final : public RowSource {
 public:
  Rows(std::unique_ptr<RowSource> rows, std::shared_ptr<const Layout> layout, const Partition& keys)
      : rows_(std::move(rows)), layout_(std::move(layout)), keys_(keys), repeated_(keys.size()) {}

  void AllowCompact() override { rows_->AllowCompact(); }

  std::shared_ptr<arrow::RecordBatch> Next() override {
    const std::shared_ptr<arrow::RecordBatch> batch = ReadListed([this] { return rows_->Next(); });
    if (!batch) return nullptr;
    arrow::ArrayVector columns;
    int from_file = 0;
    for (std::size_t i = 0; i < layout_->levels.size(); ++i) {
      const int level = layout_->levels[i];
      if (level >= 0 && (!repeated_[level] || repeated_[level]->length() != batch->num_rows()))
        repeated_[level] = RepeatValue(layout_->fields[i].type, keys_[level], batch->num_rows());
      columns.push_back(level >= 0 ? repeated_[level] : batch->column(from_file++));
    }
    return BatchOf(layout_->schema, batch->num_rows(), std::move(columns));
  }

 private:
  std::unique_ptr<RowSource> rows_;
  std::shared_ptr<const Layout> layout_;
  const Partition& keys_;
  arrow::ArrayVector repeated_;
};

KeyedProjection::KeyedProjection(const std::vector<Field>& fields, std::vector<int> key_columns,
                                 const std::vector<int>& columns, const Filter& filter)
    : filter_(filter), key_columns_(std::move(key_columns)) {
  for (int column = 0; column < std::ssize(fields); ++column) {
    if (std::ranges::contains(key_columns_, column)) continue;
    data_columns_.push_back(column);
    request_.fields.push_back(fields[column]);
  }
  for (const int column : columns) {
    layout_->fields.push_back(fields[column]);
    layout_->levels.push_back(PositionOf(key_columns_, column));
    if (layout_->levels.back() < 0) request_.projection.push_back(PositionOf(data_columns_, column));
  }
  layout_->schema = ToArrowSchema(layout_->fields);
  request_.applies_writer_conventions = true;
}

ReadRequest KeyedProjection::Request() const { return request_; }

std::unique_ptr<FileReader> KeyedProjection::Read(const Partition& keys, const Open& open) const {
  const BoundsTest test = [&](const std::function<Bounds(int)>& in_file) {
    return filter_.MayMatch([&](int column) {
      const int level = PositionOf(key_columns_, column);
      return level >= 0 ? Bounds::Exactly(keys[level]) : in_file(PositionOf(data_columns_, column));
    });
  };
  return std::make_unique<MappedFile>(
      ReadListed([&] { return open(filter_.is_always_true() ? BoundsTest() : test); }),
      [layout = layout_, &keys](const FileReader& file, std::size_t piece) {
        return std::make_unique<Rows>(ReadListed([&] { return file.Load(piece); }), layout, keys);
      });
}

}  // namespace lochan
