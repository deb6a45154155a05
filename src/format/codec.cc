#include "format/codec.h"

#include <algorithm>

#include "base/errors.h"
#include "base/text.h"
#include "options/option_list.h"

namespace lochan {
namespace {

struct KnownCodec {
  std::string_view name;
  arrow::Compression::type type;
  std::string_view suffix;
};

constexpr auto kCodecs = std::to_array<KnownCodec>({{"none", arrow::Compression::UNCOMPRESSED, ""},
                                                    {"snappy", arrow::Compression::SNAPPY, ".snappy"},
                                                    {"gzip", arrow::Compression::GZIP, ".gz"},
                                                    {"zstd", arrow::Compression::ZSTD, ".zst"},
                                                    {"lz4", arrow::Compression::LZ4, ".lz4"},
                                                    {"bzip2", arrow::Compression::BZ2, ".bz2"}});

}  // namespace

Codec Codec::From(const Options& options, const OptionInfo* own, std::string_view otherwise,
                  std::string_view allowed) {
  const OptionInfo& source = own != nullptr && options.Has(*own) ? *own : option::kCompression;
  std::string name = options.Has(source) ? options.Text(source) : std::string(otherwise);
  if (name == "uncompressed" || name == "null") name = "none";
  if (name == "zlib") name = "gzip";
  if (!std::ranges::contains(Split(allowed, ' '), name)) {
    Fail(ErrorCode::kUnsupported, "{} files cannot be compressed with {}. Set '{}' to one of: {}.",
         options.Text(option::kFileFormat), name, source.key, allowed);
  }
  return {std::ranges::find(kCodecs, name, &KnownCodec::name)->type,
          static_cast<int>(options.Number(option::kZstdLevel))};
}

std::string Codec::suffix() const {
  return std::string(std::ranges::find(kCodecs, type, &KnownCodec::type)->suffix);
}

}  // namespace lochan
