#include "format/avro/avro_file.h"

#include "base/errors.h"
#include "base/text.h"
#include "format/decompress.h"

namespace lochan::avro {
namespace {

constexpr std::string_view kMagic = "Obj\x01";
constexpr std::size_t kSyncSize = 16;

std::string Unpack(std::string_view codec, std::string_view block) {
  if (codec == "deflate") return Decompress(Packing::kRawDeflate, block, File::kMaxBlock);
  if (codec == "zstandard") return Decompress(Packing::kZstd, block, File::kMaxBlock);
  if (codec != "snappy") {
    Fail(ErrorCode::kUnsupported,
         "lochan reads Avro compressed with deflate, snappy or zstandard, and not with {}.", Excerpt(codec));
  }
  if (block.size() < 4) Decoder::Damaged();
  std::string bytes = Decompress(Packing::kSnappy, block.substr(0, block.size() - 4), File::kMaxBlock);
  if (Crc32(bytes) != BigEndian32(block.substr(block.size() - 4)))
    Fail(ErrorCode::kCorrupt, "a block of it fails its checksum");
  return bytes;
}

}  // namespace

std::shared_ptr<const Type> SchemaCache::Get(std::string_view json) {
  const std::scoped_lock lock(mutex_);
  auto found = schemas_.find(json);
  if (found == schemas_.end()) found = schemas_.emplace(json, ParseSchema(json)).first;
  return found->second;
}

File::File(std::string_view bytes, SchemaCache& schemas) {
  if (!bytes.starts_with(kMagic)) Fail(ErrorCode::kCorrupt, "it is not an Avro file");
  Decoder header(bytes.substr(kMagic.size()));
  while (std::uint64_t count = header.BlockCount()) {
    while (count-- > 0) {
      const std::string_view key = header.Take(header.Long());
      metadata_[key] = header.Take(header.Long());
    }
  }
  sync_ = header.Take(kSyncSize);
  blocks_ = header.Take(header.remaining());
  schema_ = schemas.Get(metadata("avro.schema"));
}

std::string_view File::metadata(std::string_view key) const {
  const auto found = metadata_.find(key);
  return found != metadata_.end() ? found->second : "";
}

void File::ForEachRecord(const std::function<void(Decoder&)>& read) const {
  std::size_t offset = 0;
  while (ReadBlock(offset, read)) {
  }
}

bool File::ReadBlock(std::size_t& offset, const std::function<void(Decoder&)>& read) const {
  if (offset == blocks_.size()) return false;
  const std::string_view codec = metadata("avro.codec");
  const bool plain = codec.empty() || codec == "null";
  Decoder file(blocks_.substr(offset));
  auto count = static_cast<std::uint64_t>(file.Long());
  const std::string_view stored = file.Take(file.Long());
  if (file.Take(kSyncSize) != sync_) Decoder::Damaged();
  offset = blocks_.size() - file.remaining();

  const std::string unpacked = plain ? "" : Unpack(codec, stored);
  Decoder block(plain ? stored : unpacked);
  if (count > block.remaining()) Decoder::Damaged();
  while (count-- > 0) read(block);
  if (block.remaining() > 0) Decoder::Damaged();
  return true;
}

}  // namespace lochan::avro
