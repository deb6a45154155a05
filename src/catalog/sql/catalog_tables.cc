#include "catalog/sql/catalog_tables.h"

#include "base/errors.h"

namespace lochan {
namespace {

constexpr std::int64_t kVersion = 1;

std::string CreateStatement(const SqlDialect& dialect, std::string_view table, std::string_view columns) {
  return Format("CREATE TABLE IF NOT EXISTS {} ({}) {}", table, columns, dialect.table_options);
}

}  // namespace

bool CatalogTables::Exist() {
  if (exist_ || !database_->HasTable("lochan_version")) return exist_;
  const std::optional<std::int64_t> version =
      database_->Query("SELECT MAX(version) FROM lochan_version", {})[0][0].number();
  if (!version && !database_->dialect().transactional_ddl) return false;  // Create() has not finished.
  if (!version)
    Fail(ErrorCode::kCorrupt, "The catalog {} has lost its version. Restore it from a backup.",
         database_->Describe());
  if (*version > kVersion) {
    Fail(ErrorCode::kUnsupported,
         "The catalog {} has schema version {}, and this lochan reads up to {}. Upgrade lochan.",
         database_->Describe(), *version, kVersion);
  }
  exist_ = true;
  return true;
}

void CatalogTables::Create() {
  const SqlDialect& dialect = database_->dialect();
  const std::string database_key = "catalog_key VARCHAR(255) NOT NULL, database_name VARCHAR(255) NOT NULL, ";
  const std::string table_key = database_key + "table_name VARCHAR(255) NOT NULL, ";
  const std::string primary_key = "PRIMARY KEY (catalog_key, database_name, table_name)";
  const auto create_shared = [&](const std::string& table, const std::string& columns) {
    CreateUnlessRaced(*database_, CreateStatement(dialect, table, columns),
                      [&] { return database_->HasTable(table); });
  };
  create_shared("paimon_tables", table_key + primary_key);
  create_shared("paimon_database_properties",
                database_key +
                    "property_key VARCHAR(255) NOT NULL, property_value VARCHAR(1000), PRIMARY KEY "
                    "(catalog_key, database_name, property_key)");
  database_->Transaction([&] {
    if (Exist()) return;
    database_->Execute(
        CreateStatement(dialect, "lochan_tables",
                        Format("{}table_id VARCHAR(36) NOT NULL UNIQUE, definition {} NOT NULL, {}",
                               table_key, dialect.long_text, primary_key)),
        {});
    database_->Execute(
        CreateStatement(
            dialect, "lochan_partitions",
            Format("table_id {0} NOT NULL, partition_key {0} NOT NULL, partition_name {1} NOT NULL, location "
                   "{1} NOT NULL, record_count BIGINT, file_size_in_bytes BIGINT, file_count BIGINT, "
                   "last_update_millis BIGINT, done BIGINT NOT NULL, PRIMARY KEY (table_id, partition_key)",
                   dialect.exact_key, dialect.exact_text)),
        {});
    database_->Execute(CreateStatement(dialect, "lochan_version", "version INTEGER NOT NULL PRIMARY KEY"),
                       {});
    database_->Execute("INSERT INTO lochan_version VALUES (?)", {kVersion});
  });
  exist_ = true;
}

std::vector<SqlRow> CatalogTables::Query(const std::string& sql, const SqlRow& parameters,
                                         const std::string& paimon_sql, const SqlRow& paimon_parameters) {
  const std::scoped_lock lock(mutex_);
  if (!Exist()) {
    if (paimon_sql.empty() || !database_->HasTable("paimon_database_properties")) return {};
    std::vector<SqlRow> rows = database_->Query(paimon_sql, paimon_parameters);
    // If lochan's tables have appeared meanwhile, some of these names may have definitions.
    if (rows.empty() || !Exist()) return rows;
  }
  return database_->Query(sql, parameters);
}

void CatalogTables::Write(const std::function<void(SqlDatabase&)>& body) {
  const std::scoped_lock lock(mutex_);
  if (is_writing_) return body(*database_);
  if (!Exist()) Create();
  is_writing_ = true;
  try {
    database_->Transaction([&] { body(*database_); });
  } catch (...) {
    is_writing_ = false;
    throw;
  }
  is_writing_ = false;
}

}  // namespace lochan
