#include "base/format.h"

namespace lochan {

std::string FormatArguments(std::string_view text, std::format_args args) { return std::vformat(text, args); }

}  // namespace lochan
