#pragma once

#include "table/partition_clause.h"
#include "table/writable_table.h"

namespace lochan {

/// A PARTITION clause, checked against a table.
struct BoundSpec {
  /// Refuses an unknown or repeated key, a value of another type, and blank text, which would name the null
  /// partition.
  BoundSpec(const WritableTable& table, const PartitionSpec& spec);

  /// For each of the table's keys, its value if the clause gives one.
  PartitionPattern values;
  /// Whether some key was named without a value.
  bool has_bare_key = false;

  /// The values, which must be those of a leading run of the keys.
  Partition Prefix(const WritableTable& table) const;

  /// Whether every key has a value.
  bool is_whole() const;
  /// The values, which must be those of all the keys.
  Partition Whole(const WritableTable& table) const;

  /// For statements that delete, where a key without a value would quietly select everything.
  void RequireValues() const;
};

/// Partitions as `lochan wait` and procedures take them: `dt=2026-05-01,hh=3`, or as SHOW PARTITIONS prints
/// them. A table without partitions takes none, and is its own one partition.
std::vector<Partition> ParsePartitions(const WritableTable& table, const std::vector<std::string>& texts);

/// The same, but each may have only the leading keys. None at all stands for the whole table.
std::vector<Partition> ParseLeadingKeys(const WritableTable& table, const std::vector<std::string>& texts);
/// The partitions that exist under such keys.
std::vector<Partition> PartitionsUnder(const WritableTable& table, const Partition& leading);
/// Partitions that are separated by `;`. Leading keys stand for those that exist under them.
std::vector<Partition> ParsePartitionList(const WritableTable& table, std::string_view list);

/// Whether a partition has all the values that the pattern gives.
bool Fits(const Partition& partition, const PartitionPattern& pattern);

/// Whether text holds `${name}` or `{{ name }}`, which a script's runner was meant to replace.
bool HasUnfilledVariable(std::string_view text);
void RefuseUnfilledVariable(std::string_view what, std::string_view text);

[[noreturn]] void FailNoSuchPartition(const WritableTable& table, const Partition& values);

void RequirePartitions(const WritableTable& table);

}  // namespace lochan
