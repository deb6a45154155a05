#include "catalog/hive/thrift.h"

#include <algorithm>

#include "base/errors.h"

namespace lochan::hive {
namespace {

constexpr std::uint32_t kCall = 0x80010001;
constexpr std::uint32_t kReply = 0x80010002;
constexpr std::uint32_t kFailure = 0x80010003;

// 0 for a type that is not a number.
int WidthOf(Thrift::Type type) {
  if (type == Thrift::Type::kBool || type == Thrift::Type::kByte) return 1;
  if (type == Thrift::Type::kI64 || type == Thrift::Type::kDouble) return 8;
  return type == Thrift::Type::kI16 ? 2 : type == Thrift::Type::kI32 ? 4 : 0;
}

template <typename Number>
void Append(std::string& out, Number number, int width) {
  for (int byte = width - 1; byte >= 0; --byte)
    out += static_cast<char>(static_cast<std::uint64_t>(number) >> (8 * byte));
}

}  // namespace

Thrift Thrift::Struct(std::vector<Thrift> fields) {
  Thrift result;
  result.items_ = std::move(fields);
  std::int16_t id = 0;
  for (Thrift& field : result.items_) field.id_ = ++id;
  return result;
}

Thrift Thrift::I32s(const std::vector<std::int32_t>& values) {
  Thrift result(Thrift::Type::kList, 0);
  result.item_type_ = Thrift::Type::kI32;
  for (const std::int32_t value : values) result.items_.push_back(I32(value));
  return result;
}

Thrift Thrift::Text(std::string_view text) {
  Thrift result(Thrift::Type::kString, 0);
  result.text_ = text;
  return result;
}

Thrift Thrift::Texts(std::span<const std::string> texts) {
  Thrift result(Thrift::Type::kList, 0);
  result.item_type_ = Thrift::Type::kString;
  for (const std::string& text : texts) result.items_.push_back(Text(text));
  return result;
}

Thrift Thrift::Map(const TextMap& map) {
  Thrift result(Thrift::Type::kMap, 0);
  result.key_type_ = result.item_type_ = Thrift::Type::kString;
  for (const auto& [key, value] : map) {
    result.items_.push_back(Text(key));
    result.items_.push_back(Text(value));
  }
  return result;
}

Thrift Thrift::Structs(std::vector<Thrift> structs) {
  Thrift result(Thrift::Type::kList, 0);
  result.item_type_ = Thrift::Type::kStruct;
  result.items_ = std::move(structs);
  return result;
}

std::vector<std::string> Thrift::texts() const {
  std::vector<std::string> result;
  for (const Thrift& item : items_) result.push_back(item.text_);
  return result;
}

TextMap Thrift::map() const {
  TextMap result;
  for (std::size_t i = 0; type_ == Thrift::Type::kMap && i < items_.size(); i += 2)
    result.emplace(items_[i].text_, items_[i + 1].text_);
  return result;
}

bool Thrift::Has(std::int16_t id) const {
  return type_ == Thrift::Type::kStruct && std::ranges::contains(items_, id, &Thrift::id_);
}

const Thrift& Thrift::operator[](std::int16_t id) const {
  static const Thrift absent;
  const auto found = std::ranges::find(items_, id, &Thrift::id_);
  return type_ == Thrift::Type::kStruct && found != items_.end() ? *found : absent;
}

Thrift& Thrift::Edit(std::int16_t id) {
  if (type_ != Thrift::Type::kStruct)
    Fail(ErrorCode::kCorrupt, "The Hive metastore sent another value for a struct.");
  if (const auto found = std::ranges::find(items_, id, &Thrift::id_); found != items_.end()) return *found;
  items_.emplace_back().id_ = id;
  return items_.back();
}

Thrift& Thrift::Set(std::int16_t id, Thrift value) {
  value.id_ = id;
  Edit(id) = std::move(value);
  return *this;
}

void Thrift::Encode(std::string& out) const {
  if (WidthOf(type_) > 0) return Append(out, number_, WidthOf(type_));
  if (type_ == Thrift::Type::kString) {
    Append(out, text_.size(), 4);
    out += text_;
    return;
  }
  if (type_ == Thrift::Type::kMap) Append(out, key_type_, 1);
  if (type_ != Thrift::Type::kStruct) {
    Append(out, item_type_, 1);
    Append(out, items_.size() / (type_ == Thrift::Type::kMap ? 2 : 1), 4);
  }
  for (const Thrift& item : items_) {
    if (type_ == Thrift::Type::kStruct) {
      Append(out, item.type_, 1);
      Append(out, item.id_, 2);
    }
    item.Encode(out);
  }
  if (type_ == Thrift::Type::kStruct) Append(out, Thrift::Type::kStop, 1);
}

std::string Thrift::EncodeCall(std::string_view method, std::int32_t sequence) const {
  std::string out;
  Append(out, kCall, 4);
  Text(method).Encode(out);
  Append(out, sequence, 4);
  Encode(out);
  return out;
}

// No size that a reply states is reserved before its bytes have come.
class ReplyDecoder {
 public:
  explicit ReplyDecoder(const ByteSource& source) : source_(source) {}

  std::int64_t Number(int width) {
    scratch_.clear();
    Take(width, scratch_);
    std::uint64_t bits = static_cast<unsigned char>(scratch_[0]) >= 0x80 ? ~std::uint64_t{0} : 0;
    for (const char byte : scratch_) bits = bits << 8 | static_cast<unsigned char>(byte);
    return static_cast<std::int64_t>(bits);
  }

  Thrift Read(Thrift::Type type, int depth) {
    if (depth > Reply::kMaxDepth)
      Fail(ErrorCode::kCorrupt, "its reply nests more than {} deep", Reply::kMaxDepth);
    if (++values_ > Reply::kMaxValues)
      Fail(ErrorCode::kCorrupt, "its reply has more than {} values", Reply::kMaxValues);
    Thrift value(type, WidthOf(type) > 0 ? Number(WidthOf(type)) : 0);
    if (type == Thrift::Type::kString) {
      Take(Size(), value.text_);
    } else if (type == Thrift::Type::kStruct) {
      for (Thrift::Type field = NextType(); field != Thrift::Type::kStop; field = NextType()) {
        const auto id = static_cast<std::int16_t>(Number(2));
        value.items_.emplace_back(Read(field, depth + 1)).id_ = id;
      }
    } else if (type == Thrift::Type::kMap || type == Thrift::Type::kSet || type == Thrift::Type::kList) {
      if (type == Thrift::Type::kMap) value.key_type_ = NextType();
      value.item_type_ = NextType();
      for (std::size_t left = Size(); left > 0; --left) {
        if (type == Thrift::Type::kMap) value.items_.push_back(Read(value.key_type_, depth + 1));
        value.items_.push_back(Read(value.item_type_, depth + 1));
      }
    } else if (WidthOf(type) == 0) {
      Fail(ErrorCode::kCorrupt, "its reply has a value of the unknown type {}", static_cast<int>(type));
    }
    return value;
  }

 private:
  Thrift::Type NextType() { return static_cast<Thrift::Type>(Number(1)); }
  std::size_t Size() { return static_cast<std::uint32_t>(Number(4)); }

  void Take(std::size_t count, std::string& out) {
    bytes_ += count;
    if (bytes_ > Reply::kMaxBytes)
      Fail(ErrorCode::kCorrupt, "its reply is larger than {} MiB", Reply::kMaxBytes >> 20);
    source_(count, out);
  }

  const ByteSource& source_;
  std::string scratch_;
  std::size_t bytes_ = 0;
  std::size_t values_ = 0;
};

Reply DecodeReply(const ByteSource& source, std::string_view method, std::int32_t sequence) {
  ReplyDecoder decoder(source);
  const auto kind = static_cast<std::uint32_t>(decoder.Number(4));
  if (kind != kReply && kind != kFailure) Fail(ErrorCode::kCorrupt, "its reply is not plain binary Thrift");
  if (decoder.Read(Thrift::Type::kString, 0).text() != method || decoder.Number(4) != sequence)
    Fail(ErrorCode::kCorrupt, "its reply is to another call");
  return {kind == kFailure, decoder.Read(Thrift::Type::kStruct, 0)};
}

}  // namespace lochan::hive
