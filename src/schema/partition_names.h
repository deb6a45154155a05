#pragma once

#include <optional>
#include <string>
#include <vector>

#include "schema/table_schema.h"
#include "schema/time_zone.h"
#include "schema/value.h"

namespace lochan {

/// The values of a table's partition keys, or of a leading run of them.
using Partition = std::vector<Value>;

/// The name that most tools give the null partition, and the name that DuckDB gave it before 1.5.
inline constexpr std::string_view kHiveNull = "__HIVE_DEFAULT_PARTITION__";
inline constexpr std::string_view kDuckDbNull = "NULL";
/// The value of `format-table.partition-time-zone` which says that each directory name carries its own UTC
/// offset.
inline constexpr std::string_view kNamesHaveOffsets = "offset";

/// Orders partitions by value. A partition comes right before those that it is a prefix of.
struct PartitionLess {
  bool operator()(const Partition& a, const Partition& b) const;
};

bool HasPrefix(const Partition& partition, const Partition& prefix);

std::string EscapePathName(std::string_view text);
std::string UnescapePathName(std::string_view name);

/// Translates between partition values and directory names.
///
/// It writes one spelling of each value, Java Paimon's, and reads all that tools are known to write.
class PartitionNames {
 public:
  explicit PartitionNames(const TableSchema& schema);

  const std::vector<Field>& keys() const { return keys_; }
  std::size_t depth() const { return keys_.size(); }

  /// The name of a new directory for `value` of key number `level`. Refuses a value that would not read back.
  std::string Segment(std::size_t level, const Value& value) const;

  /// The value that a directory at `level` stands for; nothing if it is not a partition directory. Throws if
  /// it is a partition directory whose value is not of the key's type.
  std::optional<Value> ParseSegment(std::size_t level, std::string_view name) const;

  /// The directory names under which a value can be stored. Every name that parses to the value is in `exact`
  /// or starts with one of `prefixes`.
  struct Spellings {
    std::vector<std::string> exact;
    std::vector<std::string> prefixes;
  };
  Spellings SpellingsOf(std::size_t level, const Value& value) const;

  /// The path of a new directory below the table's: `dt=2026-05-01/hh=3`.
  std::string Path(const Partition& partition) const;

  /// How users see a partition: as in Path(), but always with keys, and with dates as dates.
  std::string Display(const Partition& partition) const;

  /// The name under which a catalog knows the directory at `path`: the path, always with keys.
  std::string NameOfPath(std::string_view path) const;
  std::string PathOfName(std::string_view name) const;
  Partition ParseName(std::string_view name) const;

  /// The value that a user means by `text` for key number `level`. Throws if it is not of the key's type.
  Value ParseText(std::size_t level, std::string_view text) const;

 private:
  std::string KeyPrefix(std::size_t level) const { return value_only_ ? "" : key_prefixes_[level]; }
  bool NamesNull(const DataType& type, std::string_view text) const;
  std::string Spell(const DataType& type, const Value& value) const;
  std::optional<Value> Parse(const DataType& type, std::string_view text) const;

  std::vector<Field> keys_;
  std::vector<std::string> key_prefixes_;
  std::string default_name_;
  bool value_only_;
  bool legacy_;
  std::optional<TimeZone> zone_;  ///< The zone of the instants in directory names, if the table sets one.
  bool has_offsets_ = false;
};

}  // namespace lochan
