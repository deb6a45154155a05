#pragma once

#include "table/writable_table.h"

/// Steps and checks that the writes of every kind share.
namespace lochan {

/// Refuses to write in `directory` if neither its store nor the catalog can keep two commits apart.
void CheckWritersCanBeKeptApart(Storage& storage, const std::string& directory);

/// `landed` is the fingerprint of the write that landed under the table's commit id. Throws kAlreadyExists if
/// this write's fingerprint differs, unless either is empty.
void CheckIsSameWrite(const WritableTable& table, const std::string& landed);

/// Whether the job ended without finishing. One that finished counts as dead too, but has deleted its
/// heartbeat.
bool HasDied(const WritableTable& table, const std::string& job);

/// For an append that finds that an interrupted run of the same statement has landed, but with other rows.
[[noreturn]] void FailAsRepeat(const WritableTable& table);

/// Refuses a write with WriteMode::must_cover that would clear a partition.
void CheckCoverage(const WritableTable& table, const WriteMode& mode, const PartitionSet& replaced,
                   const PartitionSet& written);

/// The same, given the names of the partitions that it would clear, if any.
void RefuseToClear(const std::vector<std::string>& cleared);

/// Sums counts of which any may be unknown.
inline void AddCount(std::optional<std::int64_t>& total, std::optional<std::int64_t> count) {
  total = total && count ? std::optional(*total + *count) : std::nullopt;
}

/// The partition of a static overwrite, which exists afterwards even if it got no rows.
std::optional<Partition> StaticPartition(const WritableTable& table, const WriteMode& mode);

/// Passes on each batch of a write's rows once it has checked them, and reports progress.
void ForEachCheckedBatch(const WritableTable& table, WriteMode::Kind kind, RowSource& rows,
                         const std::function<void(const std::shared_ptr<arrow::RecordBatch>&)>& take);

/// The changes by partition, each with its name.
std::vector<PartitionChange> InOrder(const WritableTable& table,
                                     const std::map<Partition, PartitionChange, PartitionLess>& changes);

/// Runs a step, and adds how long it took to the phase of that name.
void Timed(std::vector<WriteSummary::Phase>& phases, std::string name, const std::function<void()>& step);

/// Adds to `cause` that nothing was written.
Error NotPublished(const WritableTable& table, const Error& cause);

}  // namespace lochan
