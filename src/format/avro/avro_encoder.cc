#include "format/avro/avro_encoder.h"

#include <zstd.h>

#include <array>
#include <memory>
#include <utility>

#include "base/encoding/json.h"
#include "base/errors.h"
#include "base/random.h"
#include "format/decompress.h"

namespace lochan::avro {
namespace {

using nlohmann::json;

constexpr std::size_t kBlockSize = 64 << 10;

json RecordOf(const std::vector<Field>& fields, const std::string& name);

json TypeOf(const DataType& type, const std::string& name);

json PlainTypeOf(const DataType& type, const std::string& name) {
  using enum TypeKind;
  const auto logical = [](const char* base, const std::string& meaning) {
    return json{{"type", base}, {"logicalType", meaning}};
  };
  if (type.is_text()) return "string";
  if (type.is_bytes()) return "bytes";
  if (type.is_integer()) return type.kind == kBigInt ? "long" : "int";
  if (type.is_floating()) return type.kind == kFloat ? "float" : "double";
  if (type.is_timestamp()) {
    if (type.precision > 6) {
      Fail(ErrorCode::kUnsupported, "Avro files cannot hold {}. Use a precision of at most 6, or Parquet.",
           type.ToString());
    }
    // Paimon has the two names the other way round from Avro's specification.
    return logical("long", Format("{}timestamp-{}", type.kind == kTimestampLtz ? "local-" : "",
                                  type.precision <= 3 ? "millis" : "micros"));
  }
  switch (type.kind) {
    case kBoolean:
      return "boolean";
    case kDate:
      return logical("int", "date");
    case kTime:
      return logical("int", "time-millis");
    case kDecimal:
      return {{"type", "bytes"},
              {"logicalType", "decimal"},
              {"precision", type.precision},
              {"scale", type.scale}};
    case kArray:
      return {{"type", "array"}, {"items", TypeOf(type.children[0].type, name)}};
    case kMap:
      if (type.children[0].type.is_text())
        return {{"type", "map"}, {"values", TypeOf(type.children[1].type, name)}};
      return {{"type", "array"}, {"logicalType", "map"}, {"items", RecordOf(type.children, name)}};
    default:
      return RecordOf(type.children, name);
  }
}

json TypeOf(const DataType& type, const std::string& name) {
  return type.nullable ? json::array({"null", PlainTypeOf(type, name)}) : PlainTypeOf(type, name);
}

json RecordOf(const std::vector<Field>& fields, const std::string& name) {
  json members = json::array();
  for (const Field& field : fields) {
    members.push_back({{"name", field.name}, {"type", TypeOf(field.type, name + "_" + field.name)}});
    if (field.type.nullable) members.back()["default"] = nullptr;
  }
  return {{"type", "record"}, {"name", name}, {"fields", std::move(members)}};
}

std::string Zstd(std::string_view bytes) {
  thread_local const std::unique_ptr<ZSTD_CCtx, std::size_t (*)(ZSTD_CCtx*)> context(ZSTD_createCCtx(),
                                                                                     ZSTD_freeCCtx);
  std::string packed(ZSTD_compressBound(bytes.size()), '\0');
  const std::size_t size =
      ZSTD_compressCCtx(context.get(), packed.data(), packed.size(), bytes.data(), bytes.size(), 1);
  if (ZSTD_isError(size) != 0) throw std::bad_alloc();
  packed.resize(size);
  return packed;
}

}  // namespace

std::string SchemaOf(const std::vector<Field>& fields) {
  return RecordOf(fields, "org.apache.paimon.avro.generated.record").dump();
}

Encoder::Encoder(std::string_view schema, Compression compression,
                 const std::map<std::string, std::string>& metadata)
    : compression_(compression), sync_(Format("{:016x}", RandomBits())) {
  // The header: the magic bytes, a map of metadata, and the sync marker.
  Raw("Obj\x01");
  Long(2 + std::ssize(metadata));
  for (const auto& [key, value] : metadata) {
    Bytes(key);
    Bytes(value);
  }
  Bytes("avro.schema");
  Bytes(schema);
  Bytes("avro.codec");
  Bytes(std::array{"null", "zstandard", "deflate"}[static_cast<std::size_t>(compression)]);
  Long(0);
  Raw(sync_);
  file_ = std::exchange(block_, {});
}

void Encoder::Long(std::int64_t value) {
  std::uint64_t bits = (static_cast<std::uint64_t>(value) << 1) ^ static_cast<std::uint64_t>(value >> 63);
  for (; bits >= 0x80; bits >>= 7) block_ += static_cast<char>(bits | 0x80);
  block_ += static_cast<char>(bits);
}

void Encoder::Bytes(std::string_view bytes) {
  Long(std::ssize(bytes));
  Raw(bytes);
}

void Encoder::EndRecord() {
  ++records_;
  if (block_.size() >= kBlockSize) EndBlock();
}

void Encoder::EndBlock() {
  if (records_ == 0) return;
  std::string stored = std::move(block_);
  if (compression_ == Compression::kZstd) stored = Zstd(stored);
  if (compression_ == Compression::kDeflate) stored = Deflate(Packing::kRawDeflate, stored);
  block_.clear();
  // A block is its record count, its bytes and the sync marker. `block_` is reused to encode the first two.
  Long(std::exchange(records_, 0));
  Bytes(stored);
  file_.append(block_).append(sync_);
  block_.clear();
}

std::string Encoder::Take() {
  EndBlock();
  return std::exchange(file_, {});
}

}  // namespace lochan::avro
