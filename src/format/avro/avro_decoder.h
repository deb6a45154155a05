#pragma once

#include <optional>

#include "format/avro/avro_schema.h"

namespace lochan::avro {

/// Reads Avro's binary encoding under the writer's schema. The caller takes what it wants straight into its
/// own structs, and skips the rest. No length or count is trusted: damage throws kCorrupt, and nothing is
/// allocated.
class Decoder {
 public:
  explicit Decoder(std::string_view bytes) : rest_(bytes) {}

  std::size_t remaining() const { return rest_.size(); }

  std::int64_t Long() {
    std::uint64_t bits = 0;
    for (std::size_t i = 0; i < 10 && i < rest_.size(); ++i) {
      const auto byte = static_cast<unsigned char>(rest_[i]);
      bits |= std::uint64_t{byte & 0x7FU} << (7 * i);
      if (byte >= 0x80) continue;
      rest_.remove_prefix(i + 1);
      return static_cast<std::int64_t>((bits >> 1) ^ (0 - (bits & 1)));
    }
    Damaged();
  }

  std::string_view Take(std::uint64_t count) {
    if (count > rest_.size()) Damaged();
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  /// The type of the value that comes next: a union's branch, or `type` itself.
  const Type& Branch(const Type& type) {
    // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): types live in their schema.
    if (type.kind != Kind::kUnion) return type;
    const auto index = static_cast<std::uint64_t>(Long());
    if (index >= type.members.size()) Damaged();
    return Branch(*type.members[index].type);
  }

  // Each of these takes a value of `type`, which may be a union, and gives nothing for null.

  /// A boolean, int, long or enum.
  std::optional<std::int64_t> Integer(const Type& type);
  /// A float or double.
  std::optional<double> Real(const Type& type);
  /// Bytes, a string or a fixed, as a view of the input.
  std::optional<std::string_view> Bytes(const Type& type);

  /// Calls `read(member)` for each field of a record. It must take the field's value, or skip it.
  template <typename Read>
  void Fields(const Type& type, const Read& read) {
    for (const Member& member : Expect(type, Kind::kRecord).members) read(member);
  }

  /// Calls `read(item_type)` for each item of an array.
  template <typename Read>
  void Items(const Type& type, const Read& read) {
    const Type& array = Expect(type, Kind::kArray);
    if (array.kind == Kind::kNull) return;
    while (std::uint64_t count = BlockCount()) {
      while (count-- > 0) read(*array.members[0].type);
    }
  }

  /// How many items the next block of an array or map has; 0 at the end.
  std::uint64_t BlockCount();

  void Skip(const Type& type);

  [[noreturn]] static void Damaged();

 private:
  /// As Branch(), but refuses a branch that is neither of `kind` nor null.
  const Type& Expect(const Type& type, Kind kind);

  std::string_view rest_;
};

}  // namespace lochan::avro
