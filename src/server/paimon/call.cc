#include "server/paimon/call.h"

#include <algorithm>

#include "base/errors.h"
#include "base/text.h"
#include "server/paimon/table_entry.h"

namespace lochan::server {

Database Call::RequireDatabase(const std::string& name) const {
  std::optional<Database> database =
      IsValidDatabaseName(name) ? home.catalog().FindDatabase(name) : std::nullopt;
  if (!database) throw Failure(404, Format("There is no database {}.", Excerpt(name)), "DATABASE", name);
  return std::move(*database);
}

Target Call::RequireTable(const std::string& database, const std::string& object) const {
  constexpr std::string_view kBranch = "$branch_";
  const std::size_t mark = object.find(kBranch);
  const TableName name{database, object.substr(0, mark)};
  std::string branch = mark == std::string::npos ? "main" : object.substr(mark + kBranch.size());
  std::optional<TableDefinition> table = IsValidDatabaseName(name.database) && IsValidName(name.table)
                                             ? home.catalog().FindTable(name)
                                             : std::nullopt;
  if (table && branch == "main") return {std::move(*table)};
  if (table && IsPaimonTable(*table) && !branch.empty()) {
    Target target{std::move(*table), std::move(branch)};
    if (HistoryOf(target)->NewestSchemaId()) return target;
  }
  const std::string full = database + "." + object;
  throw Failure(404, Format("There is no table {}.", Excerpt(full)), "TABLE", full);
}

TableServices Call::ServicesFor(const TableDefinition& table) const {
  TableServices services = session.ServicesFor(table);
  if (table.kind().traits().has_snapshots) services.storage = Confined(services.storage, table.location);
  return services;
}

TableHost Call::host() const {
  TableHost host = home.host();
  host.services_for = std::bind_front(&Call::ServicesFor, this);
  return host;
}

std::shared_ptr<const paimon::History> Call::HistoryOf(const Target& target) const {
  const TableDefinition& table = target.table;
  if (!IsPaimonTable(table))
    Fail(ErrorCode::kInvalidArgument, "{} is not a Paimon table, so it has no snapshots.",
         table.name.ToString());
  return std::make_shared<const paimon::History>(ServicesFor(table).storage, table.location, target.branch,
                                                 session.context());
}

std::shared_ptr<const paimon::PaimonTable> Call::OpenPaimon(
    const Target& target, paimon::PaimonTable::NewCommitFunction new_commit) const {
  return paimon::PaimonTable::Open(target.table, {.branch = target.branch}, ServicesFor(target.table),
                                   std::move(new_commit));
}

bool Matches(std::string_view pattern, std::string_view name) {
  return pattern.empty() ||
         (pattern.ends_with('%') ? name.starts_with(pattern.substr(0, pattern.size() - 1)) : name == pattern);
}

json PageOf(const Call& call, const char* key, const std::vector<std::string>& names,
            const std::function<json(const std::string&)>& describe) {
  const auto size = static_cast<std::size_t>(call.PageSize("maxResults"));
  const std::string after = call.Parameter("pageToken");
  json items = json::array();
  auto name = after.empty() ? names.begin() : std::ranges::upper_bound(names, after);
  for (; name != names.end() && items.size() < size; ++name) {
    if (json item = describe(*name); !item.is_null()) items.push_back(std::move(item));
  }
  return {{key, std::move(items)}, {"nextPageToken", name == names.end() ? json() : json(*(name - 1))}};
}

}  // namespace lochan::server
