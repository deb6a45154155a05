#include "catalog/sql/lease_table.h"

#include <algorithm>

#include "base/errors.h"

namespace lochan {
namespace {

const std::string kTable = "paimon_distributed_locks";
const std::string kDelete = "DELETE FROM " + kTable + " WHERE lock_id = ? AND ";

std::string Expired(const SqlDatabase& database) {
  return Format("{} > expire_time_seconds", database.dialect().lease_age);
}

bool HasOwners(const std::vector<std::string>& columns) {
  return std::ranges::contains(columns, "lock_owner");
}

std::optional<Lease> Select(SqlDatabase& database, std::string_view owner_column, const std::string& id) {
  const SqlDialect& dialect = database.dialect();
  const std::vector<SqlRow> rows = database.Query(
      Format(
          "SELECT {}, {}({}), expire_time_seconds, CASE WHEN {} THEN 1 ELSE 0 END FROM {} WHERE lock_id = ?",
          owner_column, dialect.whole, dialect.lease_age, Expired(database), kTable),
      {id});
  if (rows.empty()) return std::nullopt;
  const auto seconds = [&](int column) {
    constexpr std::int64_t kMost = 1'000'000'000;
    return std::chrono::seconds(std::clamp(rows[0][column].number().value_or(0), -kMost, kMost));
  };
  return Lease{rows[0][0].text(), seconds(1), seconds(2), rows[0][3].number() == 1};
}

}  // namespace

// Runs `body` on a pooled connection. If it throws, the connection is closed instead of being returned.
template <typename Body>
auto LeaseTable::WithConnection(const Body& body) {
  std::unique_ptr<SqlDatabase> database;
  if (const std::scoped_lock lock(mutex_); !idle_.empty()) {
    database = std::move(idle_.back());
    idle_.pop_back();
  }
  if (!database) database = connect_(use_);
  auto result = body(*database);
  const std::scoped_lock lock(mutex_);
  idle_.push_back(std::move(database));
  return result;
}

class LeaseTable::Store final : public LeaseStore {
 public:
  Store(LeaseTable& table, std::string id) : table_(table), id_(std::move(id)) {}

  std::optional<Lease> Read() override { return table_.Read(id_); }

  bool Insert(const std::string& owner, std::chrono::seconds length) override {
    return table_.WithConnection([&](SqlDatabase& database) {
      table_.Prepare(database);
      return InsertUnlessPresent(database, kTable, "lock_id, lock_owner, expire_time_seconds, acquired_at",
                                 Format("?, ?, ?, {}", database.dialect().now), {id_, owner, length.count()});
    });
  }

  bool Renew(const std::string& owner) override {
    return table_.WithConnection([&](SqlDatabase& database) {
      const std::string sql = Format(
          "UPDATE {} SET acquired_at = {}(acquired_at, {}) WHERE lock_id = ? AND lock_owner = ? AND NOT ({})",
          kTable, database.dialect().greatest, database.dialect().now, Expired(database));
      if (database.Execute(sql, {id_, owner}) > 0) return true;
      // For MySQL, a second renewal in the same second changes no row, so read the lease to tell.
      const std::optional<Lease> lease = Select(database, "lock_owner", id_);
      return lease && lease->owner == owner && !lease->expired;
    });
  }

  void RemoveOwned(const std::string& owner) override {
    table_.WithConnection([&](SqlDatabase& database) {
      // `lochan serve` may be asked to release a lease from before its restart, when Prepare() has not run
      // yet.
      return (table_.prepared_ || HasOwners(database.ColumnsOf(kTable))) &&
             database.Execute(kDelete + "lock_owner = ?", {id_, owner}) > 0;
    });
  }

  void RemoveExpired() override {
    table_.WithConnection(
        [&](SqlDatabase& database) { return database.Execute(kDelete + Expired(database), {id_}); });
  }

  bool RemoveIfNotRenewedFor(const std::string& owner, std::chrono::seconds age) override {
    return table_.WithConnection([&](SqlDatabase& database) {
      table_.Prepare(database);
      // If the clock was set back, a lease's age is negative. That counts as an age of 0.
      const SqlDialect& dialect = database.dialect();
      return database.Execute(Format("{}COALESCE(lock_owner, '') = ? AND {}({}, 0) >= ?", kDelete,
                                     dialect.greatest, dialect.lease_age),
                              {id_, owner, age.count()}) > 0;
    });
  }

 private:
  LeaseTable& table_;
  std::string id_;
};

std::shared_ptr<LeaseStore> LeaseTable::StoreOf(std::string id) {
  return std::make_shared<Store>(*this, std::move(id));
}

std::optional<Lease> LeaseTable::Read(const std::string& id) {
  return WithConnection([&](SqlDatabase& database) -> std::optional<Lease> {
    if (prepared_) return Select(database, "lock_owner", id);
    const std::vector<std::string> columns = database.ColumnsOf(kTable);
    if (columns.empty()) return std::nullopt;
    return Select(database, HasOwners(columns) ? "lock_owner" : "''", id);
  });
}

void LeaseTable::Prepare(SqlDatabase& database) {
  if (prepared_) return;
  if (!HasOwners(database.ColumnsOf(kTable))) {
    // The id has room for three names of the greatest length, and still fits a MySQL key.
    CreateUnlessRaced(database,
                      Format("CREATE TABLE {} (lock_id VARCHAR(760) NOT NULL, acquired_at {} DEFAULT "
                             "CURRENT_TIMESTAMP NOT NULL, expire_time_seconds BIGINT DEFAULT 0 NOT NULL, "
                             "lock_owner VARCHAR(36), PRIMARY KEY (lock_id)) {}",
                             kTable, database.dialect().timestamp, database.dialect().table_options),
                      [&] { return database.HasTable(kTable); });
    CreateUnlessRaced(database, "ALTER TABLE " + kTable + " ADD COLUMN lock_owner VARCHAR(36)",
                      [&] { return HasOwners(database.ColumnsOf(kTable)); });
  }
  prepared_ = true;
}

}  // namespace lochan
