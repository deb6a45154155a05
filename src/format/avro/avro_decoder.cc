#include "format/avro/avro_decoder.h"

#include "base/encoding/little_endian.h"
#include "base/errors.h"

namespace lochan::avro {
namespace {

[[noreturn]] void WrongType() { Fail(ErrorCode::kCorrupt, "a field of its Avro schema has the wrong type"); }

}  // namespace

void Decoder::Damaged() { Fail(ErrorCode::kCorrupt, "its Avro data is damaged or cut short"); }

const Type& Decoder::Expect(const Type& type, Kind kind) {
  const Type& branch = Branch(type);
  if (branch.kind != kind && branch.kind != Kind::kNull) WrongType();
  return branch;
}

std::optional<std::int64_t> Decoder::Integer(const Type& type) {
  const Kind kind = Branch(type).kind;
  if (kind == Kind::kInt || kind == Kind::kLong || kind == Kind::kEnum) return Long();
  if (kind == Kind::kBoolean) return Take(1)[0] != 0 ? 1 : 0;
  if (kind != Kind::kNull) WrongType();
  return std::nullopt;
}

std::optional<double> Decoder::Real(const Type& type) {
  const Kind kind = Branch(type).kind;
  if (kind == Kind::kFloat) return LittleEndian<float>(Take(4));
  if (kind == Kind::kDouble) return LittleEndian<double>(Take(8));
  if (kind != Kind::kNull) WrongType();
  return std::nullopt;
}

std::optional<std::string_view> Decoder::Bytes(const Type& type) {
  const Type& branch = Branch(type);
  if (branch.kind == Kind::kBytes || branch.kind == Kind::kString) return Take(Long());
  if (branch.kind == Kind::kFixed) return Take(branch.size);
  if (branch.kind != Kind::kNull) WrongType();
  return std::nullopt;
}

// A negative count is followed by the block's size in bytes, which is skipped. A count may not exceed the
// remaining bytes, even for items that take no bytes, so that a damaged count cannot cause a huge loop.
std::uint64_t Decoder::BlockCount() {
  const std::int64_t signed_count = Long();
  if (signed_count < 0) Long();
  const std::uint64_t count = signed_count < 0 ? 0 - static_cast<std::uint64_t>(signed_count) : signed_count;
  if (count > rest_.size()) Damaged();
  return count;
}

void Decoder::Skip(const Type& type) {
  const Type& branch = Branch(type);
  if (branch.is_empty) return;
  switch (branch.kind) {
    case Kind::kFloat:
    case Kind::kDouble:
      Real(branch);
      break;
    case Kind::kBytes:
    case Kind::kString:
    case Kind::kFixed:
      Bytes(branch);
      break;
    case Kind::kRecord:
      for (const Member& member : branch.members) Skip(*member.type);
      break;
    case Kind::kArray:
    case Kind::kMap:
      while (std::uint64_t count = BlockCount()) {
        if (branch.kind == Kind::kArray && branch.members[0].type->is_empty) continue;
        while (count-- > 0) {
          if (branch.kind == Kind::kMap) Take(Long());
          Skip(*branch.members[0].type);
        }
      }
      break;
    default:
      Integer(branch);
  }
}

}  // namespace lochan::avro
