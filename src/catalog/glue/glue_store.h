#pragma once

#include "catalog/glue/glue_api.h"
#include "catalog/hive/entry_store.h"

namespace lochan::glue {

/// Glue's tables and partitions, in batches of the sizes that Glue takes. Thread-safe.
class GlueStore final : public hive::EntryStore {
 public:
  GlueStore(const Options& options, const Context& context) : api_(options, context) {}

  GlueApi& api() { return api_; }
  const Context& context() const override { return api_.context(); }

  std::optional<hive::Thrift> FindTable(const TableName& name) override;
  /// By the entry's `VersionId`. Throws kCommitUnknown if it may have been done.
  /// Passes on the entries of a database's tables and views, in Glue's own form.
  void ForEachTable(const std::string& database, const std::function<void(const json&)>& take);
  bool UpdateTable(const TableName& name, const hive::Thrift& entry) override;

  void ListPartitions(const Table& table, const Values& leading,
                      const std::function<bool(const std::string&)>& is_wanted, const Take& take) override;
  void GetPartitions(const Table& table, std::span<const Values> values, const Take& take) override;
  void AddPartitions(const Table& table, std::span<const hive::Thrift> partitions) override;
  void UpdatePartitions(const Table& table, std::span<const hive::Thrift> partitions) override;
  void DropPartitions(const Table& table, std::span<const Values> values) override;

 private:
  struct Batched;
  void Change(const TableName& table, const Batched& how, std::vector<json> items);

  GlueApi api_;
};

}  // namespace lochan::glue
