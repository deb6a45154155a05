#include "catalog/hive/thrift.h"

#include <thrift/protocol/TProtocol.h>

#include <algorithm>
#include <bit>

#include "base/errors.h"

namespace lochan::hive {

namespace wire = apache::thrift::protocol;

Thrift Thrift::Bool(bool value) { return Thrift(wire::T_BOOL, value ? 1 : 0); }
Thrift Thrift::I16(std::int16_t value) { return Thrift(wire::T_I16, value); }
Thrift Thrift::I32(std::int32_t value) { return Thrift(wire::T_I32, value); }
Thrift Thrift::I64(std::int64_t value) { return Thrift(wire::T_I64, value); }

Thrift Thrift::Struct(std::vector<Thrift> fields) {
  Thrift result;
  result.items_ = std::move(fields);
  std::int16_t id = 0;
  for (Thrift& field : result.items_) field.id_ = ++id;
  return result;
}

Thrift Thrift::I32s(const std::vector<std::int32_t>& values) {
  Thrift result(wire::T_LIST);
  result.item_type_ = wire::T_I32;
  for (const std::int32_t value : values) result.items_.push_back(I32(value));
  return result;
}

Thrift Thrift::Text(std::string_view text) {
  Thrift result(wire::T_STRING);
  result.text_ = text;
  return result;
}

Thrift Thrift::Texts(std::span<const std::string> texts) {
  Thrift result(wire::T_LIST);
  result.item_type_ = wire::T_STRING;
  for (const std::string& text : texts) result.items_.push_back(Text(text));
  return result;
}

Thrift Thrift::Map(const TextMap& map) {
  Thrift result(wire::T_MAP);
  result.key_type_ = result.item_type_ = wire::T_STRING;
  for (const auto& [key, value] : map) {
    result.items_.push_back(Text(key));
    result.items_.push_back(Text(value));
  }
  return result;
}

Thrift Thrift::Structs(std::vector<Thrift> structs) {
  Thrift result(wire::T_LIST);
  result.item_type_ = wire::T_STRUCT;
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
  for (std::size_t i = 0; type_ == wire::T_MAP && i < items_.size(); i += 2)
    result.emplace(items_[i].text_, items_[i + 1].text_);
  return result;
}

bool Thrift::Has(std::int16_t id) const {
  return type_ == wire::T_STRUCT && std::ranges::contains(items_, id, &Thrift::id_);
}

const Thrift& Thrift::operator[](std::int16_t id) const {
  static const Thrift absent;
  const auto found = std::ranges::find(items_, id, &Thrift::id_);
  return type_ == wire::T_STRUCT && found != items_.end() ? *found : absent;
}

Thrift& Thrift::Edit(std::int16_t id) {
  if (type_ != wire::T_STRUCT)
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

void Thrift::Write(wire::TProtocol& out) const {
  static_assert(kStruct == wire::T_STRUCT);
  const auto item_type = static_cast<wire::TType>(item_type_);
  const auto write_items = [&] {
    for (const Thrift& item : items_) item.Write(out);
  };
  switch (type_) {
    case wire::T_BOOL:
      out.writeBool(number_ != 0);
      break;
    case wire::T_BYTE:
      out.writeByte(static_cast<std::int8_t>(number_));
      break;
    case wire::T_I16:
      out.writeI16(static_cast<std::int16_t>(number_));
      break;
    case wire::T_I32:
      out.writeI32(static_cast<std::int32_t>(number_));
      break;
    case wire::T_I64:
      out.writeI64(number_);
      break;
    case wire::T_DOUBLE:
      out.writeDouble(std::bit_cast<double>(number_));
      break;
    case wire::T_STRING:
      out.writeBinary(text_);
      break;
    case wire::T_MAP:
      out.writeMapBegin(static_cast<wire::TType>(key_type_), item_type, items_.size() / 2);
      write_items();
      out.writeMapEnd();
      break;
    case wire::T_SET:
      out.writeSetBegin(item_type, items_.size());
      write_items();
      out.writeSetEnd();
      break;
    case wire::T_LIST:
      out.writeListBegin(item_type, items_.size());
      write_items();
      out.writeListEnd();
      break;
    default:
      out.writeStructBegin("");
      for (const Thrift& field : items_) {
        out.writeFieldBegin("", static_cast<wire::TType>(field.type_), field.id_);
        field.Write(out);
        out.writeFieldEnd();
      }
      out.writeFieldStop();
      out.writeStructEnd();
  }
}

// Reserves no memory for a container's items before they have arrived.
class ThriftReader {
 public:
  ThriftReader(wire::TProtocol& in, std::size_t max_values) : in_(in), max_values_(max_values) {}

  Thrift Read(wire::TType type) {
    const wire::TInputRecursionTracker depth_limit(in_);
    if (++values_ > max_values_) Fail(ErrorCode::kCorrupt, "its reply has more than {} values", max_values_);
    switch (type) {
      case wire::T_BOOL:
        return Thrift::Bool(Scalar<bool>(&wire::TProtocol::readBool));
      case wire::T_BYTE:
        return Thrift(type, Scalar(&wire::TProtocol::readByte));
      case wire::T_I16:
        return Thrift(type, Scalar(&wire::TProtocol::readI16));
      case wire::T_I32:
        return Thrift(type, Scalar(&wire::TProtocol::readI32));
      case wire::T_I64:
        return Thrift(type, Scalar(&wire::TProtocol::readI64));
      case wire::T_DOUBLE:
        return Thrift(type, std::bit_cast<std::int64_t>(Scalar(&wire::TProtocol::readDouble)));
      case wire::T_STRING: {
        Thrift value(type);
        in_.readBinary(value.text_);
        return value;
      }
      case wire::T_STRUCT:
        return ReadFields();
      case wire::T_MAP:
      case wire::T_SET:
      case wire::T_LIST:
        return ReadContainer(type);
      default:
        Fail(ErrorCode::kCorrupt, "its reply has a value of the unknown type {}", static_cast<int>(type));
    }
  }

 private:
  template <typename T>
  T Scalar(std::uint32_t (wire::TProtocol::*read)(T&)) {
    T value{};
    (in_.*read)(value);
    return value;
  }

  Thrift ReadFields() {
    Thrift value;
    std::string name;
    in_.readStructBegin(name);
    while (true) {
      wire::TType type = wire::T_STOP;
      std::int16_t id = 0;
      in_.readFieldBegin(name, type, id);
      if (type == wire::T_STOP) break;
      value.items_.emplace_back(Read(type)).id_ = id;
      in_.readFieldEnd();
    }
    in_.readStructEnd();
    return value;
  }

  Thrift ReadContainer(wire::TType type) {
    Thrift value(type);
    wire::TType key_type = wire::T_STOP;
    wire::TType item_type = wire::T_STOP;
    std::uint32_t size = 0;
    if (type == wire::T_MAP) in_.readMapBegin(key_type, item_type, size);
    if (type == wire::T_SET) in_.readSetBegin(item_type, size);
    if (type == wire::T_LIST) in_.readListBegin(item_type, size);
    value.key_type_ = key_type;
    value.item_type_ = item_type;
    for (std::uint32_t i = 0; i < size; ++i) {
      if (type == wire::T_MAP) value.items_.push_back(Read(key_type));
      value.items_.push_back(Read(item_type));
    }
    if (type == wire::T_MAP) in_.readMapEnd();
    if (type == wire::T_SET) in_.readSetEnd();
    if (type == wire::T_LIST) in_.readListEnd();
    return value;
  }

  wire::TProtocol& in_;
  const std::size_t max_values_;
  std::size_t values_ = 0;
};

Thrift Thrift::ReadStruct(wire::TProtocol& in, std::size_t max_values) {
  return ThriftReader(in, max_values).Read(wire::T_STRUCT);
}

}  // namespace lochan::hive
