#pragma once

#include <arrow/util/type_fwd.h>

#include <string>

#include "options/options.h"

namespace lochan {

/// The compression of new files.
struct Codec {
  arrow::Compression::type type = arrow::Compression::UNCOMPRESSED;
  int zstd_level = 1;

  /// The first that is set of `own` (the format's option, or null) and `file.compression`; else `otherwise`.
  /// Refuses a codec that is not among `allowed`, whose names are separated by spaces.
  static Codec From(const Options& options, const OptionInfo* own, std::string_view otherwise,
                    std::string_view allowed);

  /// `.zst`; nothing without compression.
  std::string suffix() const;
};

}  // namespace lochan
