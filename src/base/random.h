#pragma once

#include <cstdint>
#include <string>

namespace lochan {

/// Random bits from the operating system, so that forked processes never get the same sequence.
std::uint64_t RandomBits();

/// A version 4 UUID, with dashes.
std::string RandomUuid();

}  // namespace lochan
