#pragma once

#include <span>
#include <string_view>

namespace lochan {

/// Decodes a Snappy block that fills `out` exactly. False if the block is damaged. It is about twice as fast
/// as conda-forge's build of the library.
bool DecodeSnappy(std::string_view block, std::span<char> out);

}  // namespace lochan
