#include "catalog/sql/sql_partition_registry.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "base/errors.h"
#include "base/text.h"

namespace lochan {
namespace {

// How many partitions one statement names.
constexpr std::size_t kBatch = 1000;

constexpr std::string_view kColumns =
    "partition_name, location, record_count, file_size_in_bytes, file_count, last_update_millis";

RegisteredPartition PartitionOf(const SqlRow& row) {
  return {row[0].text(), row[1].text(), {row[2].number(), row[3].number(), row[4].number(), row[5].number()}};
}

std::string Repeated(const std::string& item, std::size_t count) {
  return Join(std::vector(count, item), ", ");
}

class SqlPartitionRegistry final : public PartitionRegistry {
 public:
  SqlPartitionRegistry(CatalogTables& tables, const TableDefinition& table)
      : tables_(tables), id_(table.id), name_(table.name.ToString()) {}

  std::vector<RegisteredPartition> List() override {
    std::vector<RegisteredPartition> partitions;
    for (const SqlRow& row :
         tables_.Query(std::format("SELECT {} FROM lochan_partitions WHERE table_id = ?", kColumns), {id_}))
      partitions.push_back(PartitionOf(row));
    std::ranges::sort(partitions, {}, &RegisteredPartition::name);
    return partitions;
  }

  bool has_transactions() const override { return true; }

  void Atomically(const std::function<void()>& body) override {
    Write([&](SqlDatabase& database) {
      inside_ = &database;
      const std::unique_ptr<SqlDatabase*, void (*)(SqlDatabase**)> leave(
          &inside_, [](SqlDatabase** in) { *in = nullptr; });
      body();
    });
  }

  void Register(const std::vector<RegisteredPartition>& partitions, Statistics existing) override {
    Change(partitions, [&](Partitions& stored, const RegisteredPartition& partition) {
      const auto [entry, is_new] = stored.emplace(partition.name, partition);
      if (is_new) return;
      if (existing == Statistics::kAdd) entry->second.statistics.Add(partition.statistics);
      if (existing == Statistics::kReplace) entry->second.statistics = partition.statistics;
    });
  }

  void UpdateStatistics(const std::vector<RegisteredPartition>& partitions) override {
    Change(partitions, [](Partitions& stored, const RegisteredPartition& partition) {
      if (const auto entry = stored.find(partition.name); entry != stored.end())
        entry->second.statistics = partition.statistics;
    });
  }

  void Unregister(const std::vector<std::string>& names) override {
    Write([&](SqlDatabase& database) {
      for (const auto batch : names | std::views::chunk(kBatch))
        Delete(database, {batch.begin(), batch.end()});
    });
  }

 private:
  using Partitions = std::map<std::string, RegisteredPartition>;

  void Write(const std::function<void(SqlDatabase&)>& body) {
    if (inside_ != nullptr) return body(*inside_);
    tables_.Write([&](SqlDatabase& database) {
      if (database.Query("SELECT 1 FROM lochan_tables WHERE table_id = ?", {id_}).empty()) {
        Fail(ErrorCode::kNotFound, "Table {} was dropped while the statement ran.", name_);
      }
      body(database);
    });
  }

  // Reads a batch, lets `apply` change it, and stores the rows that differ: at most three statements.
  void Change(const std::vector<RegisteredPartition>& partitions,
              const std::function<void(Partitions&, const RegisteredPartition&)>& apply) {
    Write([&](SqlDatabase& database) {
      for (const auto batch : partitions | std::views::chunk(kBatch)) {
        SqlRow names;
        for (const RegisteredPartition& partition : batch) names.emplace_back(partition.name);
        const Partitions before = Find(database, std::move(names));
        Partitions after = before;
        for (const RegisteredPartition& partition : batch) apply(after, partition);
        SqlRow outdated;
        for (const auto& [name, partition] : before) {
          if (after.at(name).statistics == partition.statistics) {
            after.erase(name);
          } else {
            outdated.emplace_back(name);
          }
        }
        if (!outdated.empty()) Delete(database, std::move(outdated));
        if (!after.empty()) Insert(database, after);
      }
    });
  }

  // Adds the last parameter to `names`.
  std::string WhereNamed(SqlRow& names) const {
    names.emplace_back(id_);
    return std::format("WHERE partition_name IN ({}) AND table_id = ?", Repeated("?", names.size() - 1));
  }

  Partitions Find(SqlDatabase& database, SqlRow names) const {
    const std::string sql = std::format("SELECT {} FROM lochan_partitions {}", kColumns, WhereNamed(names));
    Partitions found;
    for (const SqlRow& row : database.Query(sql, names)) found.emplace(row[0].text(), PartitionOf(row));
    return found;
  }

  void Delete(SqlDatabase& database, SqlRow names) const {
    const std::string sql = "DELETE FROM lochan_partitions " + WhereNamed(names);
    database.Execute(sql, names);
  }

  void Insert(SqlDatabase& database, const Partitions& partitions) const {
    SqlRow values;
    for (const auto& [name, partition] : partitions) {
      const PartitionStatistics& s = partition.statistics;
      values.insert(values.end(), {id_, name, partition.location, s.record_count, s.file_size_in_bytes,
                                   s.file_count, s.last_update_millis});
    }
    database.Execute(std::format("INSERT INTO lochan_partitions (table_id, {}) VALUES {}", kColumns,
                                 Repeated("(?, ?, ?, ?, ?, ?, ?)", partitions.size())),
                     values);
  }

  CatalogTables& tables_;
  std::string id_;
  std::string name_;
  SqlDatabase* inside_ = nullptr;  // The transaction of Atomically().
};

}  // namespace

std::shared_ptr<PartitionRegistry> MakeSqlPartitionRegistry(CatalogTables& tables,
                                                            const TableDefinition& table) {
  return std::make_shared<SqlPartitionRegistry>(tables, table);
}

}  // namespace lochan
