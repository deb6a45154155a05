// The metastore's calls about partitions.

#include <ranges>

#include "base/format.h"
#include "base/text.h"
#include "catalog/hive/metastore.h"

namespace lochan::hive {
namespace {

std::string AboutPartitions(std::string_view verb, const TableName& table) {
  return Format("{} partitions of {}", verb, table.ToString());
}

std::vector<Thrift> WithTableName(const TableName& table, std::vector<Thrift> rest) {
  rest.insert(rest.begin(), {Thrift::Text(Lower(table.database)), Thrift::Text(Lower(table.table))});
  return rest;
}

std::vector<std::string> HiveNamesOf(const EntryStore::Table& table,
                                     std::span<const EntryStore::Values> all) {
  std::vector<std::string> names;
  for (const EntryStore::Values& values : all) names.push_back(table.spelling.HiveName(values));
  return names;
}

}  // namespace

void Metastore::ListPartitions(const Table& table, const Values& leading,
                               const std::function<bool(const std::string&)>& is_wanted, const Take& take) {
  const Thrift all = Thrift::I16(-1);
  const std::string what = AboutPartitions("list", table.name);
  std::vector<std::string> names =
      (leading.empty()
           ? Send({what, "get_partition_names", WithTableName(table.name, {all})})
           : Send({what, "get_partition_names_ps", WithTableName(table.name, {Thrift::Texts(leading), all})}))
          .texts();
  std::erase_if(names, std::not_fn(is_wanted));
  GetPartitionsByName(table.name, names, take);
}

void Metastore::GetPartitions(const Table& table, std::span<const Values> values, const Take& take) {
  GetPartitionsByName(table.name, HiveNamesOf(table, values), take);
}

void Metastore::GetPartitionsByName(const TableName& table, const std::vector<std::string>& names,
                                    const Take& take) {
  for (const auto batch : names | std::views::chunk(kBatch)) {
    const Thrift found = Send({AboutPartitions("find", table), "get_partitions_by_names",
                               WithTableName(table, {Thrift::Texts(batch)})});
    for (const Thrift& partition : found.items()) take(partition);
  }
}

void Metastore::AddPartitions(const Table& table, std::span<const Thrift> partitions) {
  for (const auto batch : partitions | std::views::chunk(kBatch)) {
    // The request's flags: skip partitions that exist, and return no result.
    const Thrift request =
        Thrift::Struct(WithTableName(table.name, {Thrift::Structs({batch.begin(), batch.end()}),
                                                  Thrift::Bool(true), Thrift::Bool(false)}));
    Send({AboutPartitions("register", table.name), "add_partitions_req", {request}});
  }
}

void Metastore::UpdatePartitions(const Table& table, std::span<const Thrift> partitions) {
  for (const auto batch : partitions | std::views::chunk(kBatch)) {
    Send({AboutPartitions("update", table.name), "alter_partitions_with_environment_context",
          WithTableName(table.name, {Thrift::Structs({batch.begin(), batch.end()}), WithoutMeasuring()})});
  }
}

void Metastore::DropPartitions(const Table& table, std::span<const Values> values) {
  for (const auto batch : values | std::views::chunk(kBatch)) {
    // The request's flags: keep the data, skip missing partitions, and return no result.
    Thrift request =
        Thrift::Struct(WithTableName(table.name, {Thrift::Struct({Thrift::Texts(HiveNamesOf(table, batch))}),
                                                  Thrift::Bool(false), Thrift::Bool(true)}));
    Send({AboutPartitions("drop", table.name), "drop_partitions_req", {request.Set(8, Thrift::Bool(false))}});
  }
}

}  // namespace lochan::hive
