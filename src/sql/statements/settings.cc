#include "base/errors.h"
#include "sql/statements/execute.h"
#include "table/results.h"

namespace lochan {
namespace {

// DuckDB's settings, such as `threads` and `TimeZone`, have neither dots nor dashes.
bool IsDuckDbSetting(const std::string& key) {
  return key.find_first_of(".-") == std::string::npos && key != "compression" && key != "mode";
}

void Change(Session& session, const std::string& key, const std::optional<std::string>& value) {
  if (key == "spark.sql.sources.partitionOverwriteMode") {
    Fail(ErrorCode::kInvalidArgument,
         "lochan has no option '{}'. Set 'dynamic-partition-overwrite' to true or false.", key);
  }
  if (IsDuckDbSetting(key)) {
    session.engine().Set(key, value);
  } else {
    session.Set(key, value);
  }
}

}  // namespace

Result Execute(Session& session, const statement::Set& set) {
  if (set.value) {
    Change(session, set.key, set.value);
    return {};
  }
  Rows rows;
  if (set.key.empty()) {
    for (const auto& [key, value] : session.settings().values()) rows.push_back({key, value});
  } else {
    const OptionInfo& option = FindSessionOption(set.key);
    rows.push_back({std::string(option.key), TextOrNull(session.settings().Text(option))});
  }
  return RowsResult({{"key"}, {"value"}}, rows);
}

Result Execute(Session& session, const statement::Reset& reset) {
  Change(session, reset.key, std::nullopt);
  return {};
}

}  // namespace lochan
