#include "catalog/sql/sql_partition_registry.h"

#include <openssl/sha.h>

#include <algorithm>
#include <array>
#include <map>
#include <ranges>

#include "base/encoding/hex.h"
#include "base/errors.h"
#include "base/text.h"

namespace lochan {
namespace {

using Entry = PagedRegistry::Entry;

// How many partitions one statement names.
constexpr std::size_t kBatch = 1000;
constexpr std::size_t kKeyBytes = 256;

constexpr std::string_view kColumns =
    "partition_name, location, record_count, file_size_in_bytes, file_count, last_update_millis, done";

// A name may be too long for a database's index. So its key is its first kKeyBytes in hex, followed by a
// digest of the whole name if it is longer.
std::string KeyOf(std::string_view name) {
  if (name.size() <= kKeyBytes) return EncodeHex(name);
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(name.data()), name.size(), digest.data());
  return EncodeHex(name.substr(0, kKeyBytes)) + EncodeHex(digest);
}

Entry EntryOf(const SqlRow& row) {
  return {
      {row[0].text(), row[1].text(), {row[2].number(), row[3].number(), row[4].number(), row[5].number()}},
      row[6].number() == 1};
}

// An earlier time does not count as a change: ANALYZE finds the files' own times, which are earlier than that
// of their commit.
bool HaveSameFiles(const PartitionStatistics& before, const PartitionStatistics& after) {
  return before.file_count == after.file_count && before.file_size_in_bytes == after.file_size_in_bytes &&
         before.last_update_millis >= after.last_update_millis;
}

std::string Repeated(const std::string& item, std::size_t count) {
  return Join(std::vector(count, item), ", ");
}

class SqlPartitionRegistry final : public PagedRegistry {
 public:
  SqlPartitionRegistry(CatalogTables& tables, const TableDefinition& table)
      : tables_(tables), id_(table.id), name_(table.name.ToString()) {}

  std::vector<RegisteredPartition> List() override {
    std::vector<RegisteredPartition> partitions = Find({.prefixes = {""}});
    std::ranges::sort(partitions, {}, &RegisteredPartition::name);
    return partitions;
  }

  std::vector<RegisteredPartition> Find(const PartitionNames::Spellings& names) override {
    std::vector<RegisteredPartition> found;
    for (const std::string& prefix : names.prefixes)
      std::ranges::move(ListPage(prefix, "", INT64_MAX).entries, std::back_inserter(found));
    std::ranges::move(Named(names.exact), std::back_inserter(found));
    return found;
  }

  Page ListPage(const std::string& prefix, const std::string& after, std::int64_t limit) override {
    // Keys are hex, so `start + "g"` is above all keys with that start, and `after + "0"` is the lowest key
    // above `after`.
    const std::string start = EncodeHex(prefix.substr(0, kKeyBytes));
    const std::vector<SqlRow> rows =
        tables_.Query(Format("SELECT {} FROM lochan_partitions WHERE table_id = ? AND partition_key >= ? AND "
                             "partition_key < ? ORDER BY partition_key LIMIT {}",
                             kColumns, limit),
                      {id_, std::max(start, after.empty() ? "" : after + "0"), start + "g"});
    Page page{.next = std::ssize(rows) < limit ? "" : KeyOf(rows.back()[0].text())};
    for (const SqlRow& row : rows) {
      if (Entry entry = EntryOf(row); entry.name.starts_with(prefix))
        page.entries.push_back(std::move(entry));
    }
    return page;
  }

  std::vector<Entry> Named(const std::vector<std::string>& names) override {
    std::vector<Entry> found;
    for (const auto batch : names | std::views::chunk(kBatch)) {
      const auto [where, parameters] = WhereNamed(batch);
      for (const SqlRow& row :
           tables_.Query(Format("SELECT {} FROM lochan_partitions {}", kColumns, where), parameters))
        found.push_back(EntryOf(row));
    }
    return found;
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
    Change(partitions, [&](Entries& stored, const RegisteredPartition& partition) {
      const auto [entry, is_new] = stored.emplace(partition.name, Entry{partition});
      if (is_new) return;
      if (existing == Statistics::kAdd) entry->second.statistics.Add(partition.statistics);
      if (existing == Statistics::kReplace) entry->second.statistics = partition.statistics;
    });
  }

  void UpdateStatistics(const std::vector<RegisteredPartition>& partitions) override {
    Change(partitions, [](Entries& stored, const RegisteredPartition& partition) {
      if (const auto entry = stored.find(partition.name); entry != stored.end())
        entry->second.statistics = partition.statistics;
    });
  }

  void Unregister(const std::vector<std::string>& names) override {
    Write([&](SqlDatabase& database) { ForNamed(database, "DELETE FROM lochan_partitions ", names); });
  }

  void NoteDone(const std::vector<std::string>& names) override {
    if (names.empty()) return;
    Write(
        [&](SqlDatabase& database) { ForNamed(database, "UPDATE lochan_partitions SET done = 1 ", names); });
  }

 private:
  using Entries = std::map<std::string, Entry>;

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
              const std::function<void(Entries&, const RegisteredPartition&)>& apply) {
    Write([&](SqlDatabase& database) {
      for (const auto batch : partitions | std::views::chunk(kBatch)) {
        std::vector<std::string> names;
        for (const RegisteredPartition& partition : batch) names.push_back(partition.name);
        const std::vector<Entry> before = Named(names);
        Entries after;
        for (const Entry& entry : before) after.emplace(entry.name, entry);
        for (const RegisteredPartition& partition : batch) apply(after, partition);
        std::vector<std::string> outdated;
        for (const Entry& old : before) {
          if (Entry& now = after.at(old.name); now.statistics == old.statistics) {
            after.erase(old.name);
          } else {
            now.done = old.done && HaveSameFiles(old.statistics, now.statistics);
            outdated.push_back(old.name);
          }
        }
        ForNamed(database, "DELETE FROM lochan_partitions ", outdated);
        if (!after.empty()) Insert(database, after);
      }
    });
  }

  std::pair<std::string, SqlRow> WhereNamed(std::span<const std::string> names) const {
    SqlRow parameters = {id_};
    for (const std::string& name : names) parameters.emplace_back(KeyOf(name));
    return {Format("WHERE table_id = ? AND partition_key IN ({})", Repeated("?", names.size())),
            std::move(parameters)};
  }

  void ForNamed(SqlDatabase& database, const std::string& sql, const std::vector<std::string>& names) const {
    for (const auto batch : names | std::views::chunk(kBatch)) {
      const auto [where, parameters] = WhereNamed(batch);
      database.Execute(sql + where, parameters);
    }
  }

  void Insert(SqlDatabase& database, const Entries& entries) const {
    SqlRow values;
    for (const auto& [name, entry] : entries) {
      const PartitionStatistics& s = entry.statistics;
      values.insert(values.end(),
                    {id_, KeyOf(name), name, entry.location, s.record_count, s.file_size_in_bytes,
                     s.file_count, s.last_update_millis, std::int64_t{entry.done ? 1 : 0}});
    }
    database.Execute(Format("INSERT INTO lochan_partitions (table_id, partition_key, {}) VALUES {}", kColumns,
                            Repeated("(?, ?, ?, ?, ?, ?, ?, ?, ?)", entries.size())),
                     values);
  }

  CatalogTables& tables_;
  std::string id_;
  std::string name_;
  SqlDatabase* inside_ = nullptr;  // The transaction of Atomically().
};

}  // namespace

std::shared_ptr<PagedRegistry> MakeSqlPartitionRegistry(CatalogTables& tables, const TableDefinition& table) {
  return std::make_shared<SqlPartitionRegistry>(tables, table);
}

}  // namespace lochan
