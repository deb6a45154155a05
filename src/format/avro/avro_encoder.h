#pragma once

#include <map>
#include <optional>
#include <string>

#include "schema/data_type.h"

namespace lochan::avro {

/// The schema that Paimon gives to rows of these fields. What is nullable is a union with null first.
std::string SchemaOf(const std::vector<Field>& fields);

/// Writes an Avro object container file, a record at a time. The caller adds the values in the schema's
/// order.
class Encoder {
 public:
  enum class Compression : std::uint8_t { kNone, kZstd, kDeflate };

  /// `metadata` goes into the file's header.
  explicit Encoder(std::string_view schema, Compression compression = Compression::kZstd,
                   const std::map<std::string, std::string>& metadata = {});

  /// An int or a long; or a union's branch, or how many items come next in an array.
  void Long(std::int64_t value);
  /// Bytes or a string.
  void Bytes(std::string_view bytes);
  void Raw(std::string_view bytes) { block_ += bytes; }

  /// Starts a nullable value, and returns whether it is to be written.
  bool Present(bool present) {
    Long(present ? 1 : 0);
    return present;
  }
  void NullableLong(const std::optional<std::int64_t>& value) {
    if (Present(value.has_value())) Long(*value);
  }
  void NullableBytes(const std::optional<std::string>& value) {
    if (Present(value.has_value())) Bytes(*value);
  }

  /// Calls `write(item)` for each item of an array.
  template <typename Range, typename Write>
  void Items(const Range& items, const Write& write) {
    if (!items.empty()) Long(std::ssize(items));
    for (const auto& item : items) write(item);
    Long(0);
  }

  void EndRecord();

  /// The number of bytes that Take() would return, not counting the unfinished block.
  std::size_t size() const { return file_.size(); }
  /// The file's bytes since the last call, up to the last record.
  std::string Take();

 private:
  void EndBlock();

  Compression compression_;
  std::string sync_;
  std::string file_;
  std::string block_;
  std::int64_t records_ = 0;
};

}  // namespace lochan::avro
