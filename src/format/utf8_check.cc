#include "format/utf8_check.h"

#include <arrow/api.h>
#include <simdjson.h>

#include <algorithm>

namespace lochan {
namespace {

// Fast path: if the concatenated values are valid UTF-8 and none starts inside a character, each is valid. A
// null may cover arbitrary bytes, so if that test fails, the non-null values are checked one by one.
bool AreUtf8(const arrow::StringArray& strings) {
  const std::int64_t size = strings.total_values_length();
  if (size == 0) return true;
  const char* bytes = strings.value_data()->data_as<char>();
  const std::int32_t* starts = strings.raw_value_offsets();
  const auto is_inside = [&](std::int32_t at) { return at < starts[0] + size && (bytes[at] & 0xC0) == 0x80; };
  if (simdjson::validate_utf8(bytes + starts[0], size) &&
      std::none_of(starts, starts + strings.length(), is_inside))
    return true;
  for (std::int64_t row = 0; row < strings.length(); ++row) {
    if (strings.IsValid(row) && !simdjson::validate_utf8(strings.GetView(row))) return false;
  }
  return true;
}

}  // namespace

bool HoldsOnlyUtf8(const arrow::Array& values) {
  if (values.length() == 0) return true;
  switch (values.type_id()) {
    case arrow::Type::STRING:
      return AreUtf8(static_cast<const arrow::StringArray&>(values));
    case arrow::Type::DICTIONARY:
      return HoldsOnlyUtf8(*static_cast<const arrow::DictionaryArray&>(values).dictionary());
    case arrow::Type::STRUCT:
      return std::ranges::all_of(static_cast<const arrow::StructArray&>(values).fields(),
                                 [](const auto& field) { return HoldsOnlyUtf8(*field); });
    case arrow::Type::LIST:
    case arrow::Type::MAP: {
      const auto& lists = static_cast<const arrow::ListArray&>(values);
      const std::int32_t first = lists.value_offset(0);
      return HoldsOnlyUtf8(*lists.values()->Slice(first, lists.value_offset(lists.length()) - first));
    }
    default:
      return true;
  }
}

}  // namespace lochan
