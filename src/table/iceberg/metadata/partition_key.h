#pragma once

#include <cmath>
#include <limits>

#include "lochan/delete_index.h"

namespace lochan {

/// Bytes that are equal exactly for files of one spec and partition.
inline std::string PartitionKey(const DeleteIndex::File& file) {
  std::string key;
  const auto append = [&](const auto& number) {
    key.append(reinterpret_cast<const char*>(&number), sizeof(number));
  };
  append(file.spec_id);
  for (const DeleteIndex::PartitionValue& value : file.partition) {
    key += static_cast<char>(value.index());
    if (const auto* integer = std::get_if<std::int64_t>(&value)) append(*integer);
    if (const auto* real = std::get_if<double>(&value))
      append(std::isnan(*real) ? std::numeric_limits<double>::quiet_NaN() : *real);
    if (const auto* decimal = std::get_if<__int128>(&value)) append(*decimal);
    if (const auto* text = std::get_if<std::string>(&value)) {
      append(static_cast<std::uint32_t>(text->size()));
      key += *text;
    }
  }
  return key;
}

}  // namespace lochan
