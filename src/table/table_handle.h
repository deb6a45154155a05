#pragma once

#include "table/services.h"

namespace lochan {

/// A table's definition together with its session's services. That is all that jobs and their heartbeats
/// need, so one can also be made for a directory that holds no whole table.
class TableHandle {
 public:
  TableHandle(TableDefinition definition, TableServices services);

  const TableDefinition& definition() const { return definition_; }
  std::string name() const { return definition_.name.ToString(); }
  const std::string& location() const { return definition_.location; }
  const TableSchema& schema() const { return definition_.schema; }
  /// The table's, with the session's over them.
  const Options& options() const { return options_; }
  const PartitionNames& names() const { return names_; }
  /// Positions in the schema of the partition keys, in their order.
  const std::vector<int>& key_columns() const { return key_columns_; }

  const TableServices& services() const { return services_; }
  const std::shared_ptr<Storage>& storage() const { return services_.storage; }
  const Context& context() const { return services_.context; }
  bool is_writer() const { return services_.is_writer; }
  const std::string& commit_id() const { return services_.commit_id; }
  std::string Fingerprint() const { return services_.fingerprint ? services_.fingerprint() : ""; }

  /// A partition for a message; the table itself if it has none.
  std::string Describe(const Partition& values) const {
    return values.empty() ? name() : names_.Display(values);
  }

  /// A thread-count option.
  std::size_t Width(const OptionInfo& option) const {
    return static_cast<std::size_t>(options_.Number(option));
  }

  /// The memory that a write may hold.
  std::int64_t WriteMemory() const;

  /// An id for a job that writes the table.
  std::string NewJobId() const;

  LockTarget TargetOfLock(const std::string& user, const std::string& branch = "") const;

  /// Throws kConflict if the catalog no longer has this table, or has a definition that new files would not
  /// fit. For a table that is being created, throws kAlreadyExists if another has taken its name.
  void CheckDefinition() const;

  /// Throws kConflict, after which the statement runs again if it can. `what` is what another job did to the
  /// table.
  [[noreturn]] void FailOutdated(std::string_view what) const;

 private:
  TableDefinition definition_;
  Options options_;
  PartitionNames names_;
  TableServices services_;
  std::vector<int> key_columns_;
};

}  // namespace lochan
