#pragma once

#include <arrow/util/type_fwd.h>

#include <string>

#include "options/options.h"

namespace lochan {

/// The compression of new files.
struct Codec {
  arrow::Compression::type type = arrow::Compression::UNCOMPRESSED;
  int zstd_level = 1;

  /// The codec named by `own` (the format's own option, or null) if that is set, else by `file.compression`
  /// if that is set, else by `otherwise`. Refuses a codec that is not among the space-separated names in
  /// `allowed`.
  static Codec From(const Options& options, const OptionInfo* own, std::string_view otherwise,
                    std::string_view allowed);

  /// `.zst`; nothing without compression.
  std::string suffix() const;
};

}  // namespace lochan
