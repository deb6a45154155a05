#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "lochan/partition_statistics.h"
#include "schema/partition_names.h"

namespace lochan {

struct RegisteredPartition {
  /// `dt=2026-05-01/hh=03`, spelled as its directory is. One value can be registered in several spellings.
  std::string name;
  /// Empty unless it lives somewhere other than under its name in the table's directory.
  std::string location;
  PartitionStatistics statistics;
};

/// One table's partitions in a catalog. Each call changes everything it names, or nothing, if the
/// registry has transactions.
class PartitionRegistry {
 public:
  virtual ~PartitionRegistry() = default;

  enum class Statistics : std::uint8_t { kAdd, kReplace, kKeep };

  virtual std::vector<RegisteredPartition> List() = 0;

  /// At least those that have one of the exact names or start with one of the prefixes, in any order and
  /// perhaps more than once.
  virtual std::vector<RegisteredPartition> Find(const PartitionNames::Spellings& /*names*/) { return List(); }

  /// Runs `body` while nobody else can change the registry, and makes its changes as one. It may be run
  /// again. Without transactions, it only runs it.
  virtual void Atomically(const std::function<void()>& body) { body(); }
  virtual bool has_transactions() const { return false; }

  /// Registers those that are new. The others keep their location, and `existing` says what becomes of their
  /// statistics.
  virtual void Register(const std::vector<RegisteredPartition>& partitions, Statistics existing) = 0;

  /// Replaces the statistics of those that are still registered, and adds none.
  virtual void UpdateStatistics(const std::vector<RegisteredPartition>& partitions) = 0;

  /// A name that is not registered is passed over.
  virtual void Unregister(const std::vector<std::string>& names) = 0;

  /// Tells a catalog that has a flag for it that these partitions have been marked done.
  virtual void NoteDone(const std::vector<std::string>& /*names*/) {}
};

}  // namespace lochan
