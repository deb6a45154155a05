#include "table/write/row_digest.h"

#include <arrow/array.h>

#include <bit>
#include <string_view>
#include <vector>

#include "base/encoding/murmur.h"

namespace lochan {
namespace {

// The last steps of SplitMix64.
std::uint64_t Mix(std::uint64_t bits) {
  bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9U;
  bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBU;
  return bits ^ (bits >> 31);
}

std::uint64_t HashOf(const arrow::Array& values, std::int64_t row) {
  if (values.IsNull(row)) return 1;
  std::uint64_t hash = 2;
  switch (values.type_id()) {
    case arrow::Type::BOOL:
      return static_cast<const arrow::BooleanArray&>(values).Value(row) ? 3 : 4;
    case arrow::Type::DOUBLE:
      return std::bit_cast<std::uint32_t>(
          static_cast<float>(static_cast<const arrow::DoubleArray&>(values).Value(row)));
    case arrow::Type::STRING:
    case arrow::Type::BINARY:
      return Murmur3(static_cast<const arrow::BinaryArray&>(values).GetView(row), 5);
    case arrow::Type::STRUCT:
      for (const auto& field : static_cast<const arrow::StructArray&>(values).fields())
        hash = Mix(hash + HashOf(*field, row));
      return hash;
    case arrow::Type::LIST:
    case arrow::Type::MAP: {
      // Aggregates collect their entries in no set order.
      const auto& lists = static_cast<const arrow::ListArray&>(values);
      for (std::int64_t entry = lists.value_offset(row); entry < lists.value_offset(row + 1); ++entry)
        hash += Mix(HashOf(*lists.values(), entry));
      return hash;
    }
    default: {
      const std::size_t width = values.type()->byte_width();
      return Murmur3(
          {values.data()->GetValues<char>(1, static_cast<std::int64_t>((values.offset() + row) * width)),
           width},
          6);
    }
  }
}

}  // namespace

std::uint64_t DigestRows(const arrow::RecordBatch& rows) {
  std::vector<std::uint64_t> hashes(rows.num_rows(), 1);
  for (const std::shared_ptr<arrow::Array>& column : rows.columns()) {
    for (std::int64_t row = 0; row < rows.num_rows(); ++row)
      hashes[row] = Mix(hashes[row] + HashOf(*column, row));
  }
  std::uint64_t sum = 0;
  for (const std::uint64_t hash : hashes) sum += hash;
  return sum;
}

}  // namespace lochan
