#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

namespace apache::thrift::protocol {
class TProtocol;
}

/// Thrift's values, without an interface definition: generated code would drop the fields that it does not
/// know.
namespace lochan::hive {

using TextMap = std::map<std::string, std::string, std::less<>>;

/// A value of any type. It keeps the fields that nobody asks for, so that they survive being sent back.
/// Reading it as another type than it has gives that type's empty value.
class Thrift {
 public:
  /// A struct without fields.
  Thrift() = default;
  /// A struct whose fields are numbered from 1.
  static Thrift Struct(std::vector<Thrift> fields);
  static Thrift Bool(bool value);
  static Thrift I16(std::int16_t value);
  static Thrift I32(std::int32_t value);
  static Thrift I64(std::int64_t value);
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

  void Write(apache::thrift::protocol::TProtocol& out) const;
  /// Throws libthrift's exceptions, or kCorrupt with a message that is a clause.
  static Thrift ReadStruct(apache::thrift::protocol::TProtocol& in, std::size_t max_values);

 private:
  friend class ThriftReader;

  /// One of libthrift's TType values. Its headers are heavy, so they stay out of this one.
  using Type = std::uint8_t;
  static constexpr Type kStruct = 12;

  explicit Thrift(Type type, std::int64_t number = 0) : type_(type), number_(number) {}

  Type type_ = kStruct;
  Type key_type_ = 0;
  Type item_type_ = 0;
  std::int16_t id_ = 0;
  std::int64_t number_ = 0;  // A double's bits too.
  std::string text_;
  std::vector<Thrift> items_;  // A map's keys and values alternate.
};

}  // namespace lochan::hive
