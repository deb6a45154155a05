#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

/// Thrift's values and its binary protocol, without an interface definition.
namespace lochan::hive {

using TextMap = std::map<std::string, std::string, std::less<>>;

/// A value of any type. It keeps the fields that nobody asks for, so that they survive being sent back.
/// Reading it as another type than it has gives that type's empty value.
class Thrift {
 public:
  enum class Type : std::uint8_t {
    kStop = 0,
    kBool = 2,
    kByte = 3,
    kDouble = 4,
    kI16 = 6,
    kI32 = 8,
    kI64 = 10,
    kString = 11,
    kStruct = 12,
    kMap = 13,
    kSet = 14,
    kList = 15,
  };

  /// A struct without fields.
  Thrift() = default;
  /// A struct whose fields are numbered from 1.
  static Thrift Struct(std::vector<Thrift> fields);
  static Thrift Bool(bool value) { return {Type::kBool, value ? 1 : 0}; }
  static Thrift I16(std::int16_t value) { return {Type::kI16, value}; }
  static Thrift I32(std::int32_t value) { return {Type::kI32, value}; }
  static Thrift I64(std::int64_t value) { return {Type::kI64, value}; }
  static Thrift I32s(const std::vector<std::int32_t>& values);
  static Thrift Text(std::string_view text);
  static Thrift Texts(std::span<const std::string> texts);
  static Thrift Map(const TextMap& map);
  static Thrift Structs(std::vector<Thrift> structs);

  std::int64_t number() const { return number_; }
  const std::string& text() const { return text_; }
  const std::vector<Thrift>& items() const { return items_; }
  std::vector<std::string> texts() const;
  TextMap map() const;

  /// Its number, if it is a struct's field.
  std::int16_t id() const { return id_; }
  bool Has(std::int16_t id) const;
  /// An empty struct if the field is absent.
  const Thrift& operator[](std::int16_t id) const;
  /// Adds the field, as an empty struct, if it is absent.
  Thrift& Edit(std::int16_t id);
  Thrift& Set(std::int16_t id, Thrift value);

  /// A call of `method`, with this struct as its arguments.
  std::string EncodeCall(std::string_view method, std::int32_t sequence) const;

 private:
  friend class ReplyDecoder;

  Thrift(Type type, std::int64_t number) : type_(type), number_(number) {}
  void Encode(std::string& out) const;

  Type type_ = Type::kStruct;
  Type key_type_ = Type::kStop;
  Type item_type_ = Type::kStop;
  std::int16_t id_ = 0;
  std::int64_t number_ = 0;  // A double's bits too.
  std::string text_;
  std::vector<Thrift> items_;  // A map's keys and values take turns.
};

struct Reply {
  static constexpr std::size_t kMaxBytes = std::size_t{256} << 20;
  static constexpr std::size_t kMaxValues = 5'000'000;
  static constexpr int kMaxDepth = 32;

  bool is_failure = false;  ///< One that the interface does not declare. Field 1 is its message.
  Thrift body;
};

/// Appends exactly that many bytes, or throws.
using ByteSource = std::function<void(std::size_t count, std::string& out)>;

/// Throws kCorrupt, with a message that is a clause, unless it is the reply to that call and within the
/// limits.
Reply DecodeReply(const ByteSource& source, std::string_view method, std::int32_t sequence);

}  // namespace lochan::hive
