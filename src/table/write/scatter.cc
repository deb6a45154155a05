#include "table/write/scatter.h"

#include <arrow/api.h>
#include <arrow/compute/api_vector.h>

#include <algorithm>
#include <cstring>
#include <numeric>

#include "base/arrow_status.h"

namespace lochan {
namespace {

using Places = std::span<const std::uint32_t>;

template <std::int64_t kWidth>
arrow::BufferVector FixedWidth(const arrow::ArrayVector& parts, Places places) {
  const std::shared_ptr<arrow::Buffer> values = Unwrap(arrow::AllocateBuffer(std::ssize(places) * kWidth));
  std::uint8_t* to = values->mutable_data();
  auto place = places.begin();
  for (const std::shared_ptr<arrow::Array>& part : parts) {
    const auto* from = part->data()->GetValues<std::uint8_t>(1, part->offset() * kWidth);
    for (std::int64_t row = 0, rows = part->length(); row < rows; ++row)
      std::memcpy(to + *place++ * kWidth, from + row * kWidth, kWidth);
  }
  return {nullptr, values};
}

// The buffers of a string array with the values of `parts`, each at its place. Returns no buffers if the text
// is too long for one array's 32-bit offsets.
arrow::BufferVector Strings(const arrow::ArrayVector& parts, Places places) {
  const auto for_each = [&](const auto& take) {
    auto place = places.begin();
    for (const std::shared_ptr<arrow::Array>& part : parts) {
      const auto& strings = static_cast<const arrow::BinaryArray&>(*part);
      for (std::int64_t row = 0, rows = part->length(); row < rows; ++row)
        take(*place++, strings.GetView(row));
    }
  };
  std::vector<std::int32_t> ends(places.size() + 1);
  for_each(
      [&](std::uint32_t place, std::string_view text) { ends[place + 1] = static_cast<int>(text.size()); });
  if (std::reduce(ends.begin(), ends.end(), std::int64_t{0}, std::plus<std::int64_t>()) > INT32_MAX)
    return {};
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  const std::shared_ptr<arrow::Buffer> bytes = Unwrap(arrow::AllocateBuffer(ends.back()));
  char* to = bytes->mutable_data_as<char>();
  for_each([&](std::uint32_t place, std::string_view text) { std::ranges::copy(text, to + ends[place]); });
  return {nullptr, arrow::Buffer::FromVector(std::move(ends)), bytes};
}

// Scatters the common kinds of column with one copy. Returns no buffers for the others, which Arrow scatters
// with two.
arrow::BufferVector InOneCopy(const arrow::ArrayVector& parts, Places places) {
  if (std::ranges::any_of(parts, &arrow::Array::null_count)) return {};
  if (arrow::is_binary_like(parts[0]->type_id())) return Strings(parts, places);
  switch (parts[0]->type()->byte_width()) {
    case 4:
      return FixedWidth<4>(parts, places);
    case 8:
      return FixedWidth<8>(parts, places);
    case 16:
      return FixedWidth<16>(parts, places);
    default:
      return {};
  }
}

std::shared_ptr<arrow::Array> RowsByPlace(Places places) {
  std::vector<std::uint32_t> rows(places.size());
  for (std::uint32_t row = 0; row < places.size(); ++row) rows[places[row]] = row;
  return std::make_shared<arrow::UInt32Array>(std::ssize(places), arrow::Buffer::FromVector(std::move(rows)));
}

}  // namespace

std::shared_ptr<arrow::RecordBatch> Scatter(const arrow::RecordBatchVector& batches, Places places) {
  if (std::ranges::is_sorted(places)) return Unwrap(arrow::ConcatenateRecordBatches(batches));
  const std::shared_ptr<arrow::Array> order = RowsByPlace(places);
  arrow::ArrayVector columns;
  for (int column = 0; column < batches[0]->num_columns(); ++column) {
    arrow::ArrayVector parts;
    for (const std::shared_ptr<arrow::RecordBatch>& batch : batches) parts.push_back(batch->column(column));
    arrow::BufferVector buffers = InOneCopy(parts, places);
    columns.push_back(buffers.empty()
                          ? Unwrap(arrow::compute::Take(*Unwrap(arrow::Concatenate(parts)), *order,
                                                        arrow::compute::TakeOptions::NoBoundsCheck()))
                          : arrow::MakeArray(arrow::ArrayData::Make(parts[0]->type(), order->length(),
                                                                    std::move(buffers), 0)));
  }
  return arrow::RecordBatch::Make(batches[0]->schema(), order->length(), std::move(columns));
}

}  // namespace lochan
