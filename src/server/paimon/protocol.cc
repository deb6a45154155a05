#include "server/paimon/protocol.h"

#include <array>

#include "base/format.h"
#include "base/text.h"
#include "options/catalog_options.h"
#include "server/paimon/lock_queue.h"
#include "server/paimon/routes.h"
#include "storage/stores.h"

namespace lochan::server {
namespace {

struct PaimonRoute {
  std::string_view name;
  std::string_view method;
  std::string_view path;  // As for NamesIn(), and `D` is a database's path and `T` a table's.
  json (*answer)(const Call&);
  Work work = Work::kRead;
};

constexpr auto kPaimonRoutes = std::to_array<PaimonRoute>({
    {"get_table", "GET", "T", GetTable},
    {"get_latest_snapshot", "GET", "T/snapshot", GetLatestSnapshot},
    {"commit", "POST", "T/commit", Commit, Work::kWrite},
    {"change_lock", "POST", "T/lock", ChangeLock, Work::kWrite},
    {"get_lock", "GET", "T/lock", GetLock},
    {"get_token", "GET", "T/token", GetToken},
    {"get_snapshot", "GET", "T/snapshots/*", GetSnapshot},
    {"list_snapshots", "GET", "T/snapshots", ListSnapshots},
    {"rollback", "POST", "T/rollback", RollBack, Work::kSlowWrite},
    {"list_partitions", "GET", "T/partitions", ListPartitions},
    {"list_partitions_by_filter", "POST", "T/partitions/list-by-filter", ListPartitions},
    {"list_partitions_by_names", "POST", "T/partitions/list-by-names", ListPartitionsByNames},
    {"create_partitions", "POST", "T/partitions", CreatePartitions, Work::kWrite},
    {"drop_partitions", "POST", "T/partitions/drop", DropPartitions, Work::kWrite},
    {"mark_partitions", "POST", "T/partitions/mark", MarkPartitions, Work::kWrite},
    {"alter_table", "POST", "T", AlterTable, Work::kSlowWrite},
    {"drop_table", "DELETE", "T", DropTable, Work::kSlowWrite},
    {"list_tables", "GET", "D/tables", ListTables},
    {"list_table_details", "GET", "D/table-details", ListTableDetails},
    {"create_table", "POST", "D/tables", CreateTable, Work::kWrite},
    {"register_table", "POST", "D/register", RegisterTable, Work::kWrite},
    {"list_all_tables", "GET", "tables", ListAllTables},
    {"get_table_by_id", "GET", "tables/id/*", GetTableById},
    {"rename_table", "POST", "tables/rename", RenameTable, Work::kWrite},
    {"list_views", "GET", "D/views", ListViews},
    {"get_view", "GET", "D/views/*", GetView},
    {"list_view_details", "GET", "D/view-details", ListViewDetails},
    {"create_view", "POST", "D/views", CreateView, Work::kWrite},
    {"alter_view", "POST", "D/views/*", AlterView, Work::kWrite},
    {"rename_view", "POST", "views/rename", RenameView, Work::kWrite},
    {"drop_view", "DELETE", "D/views/*", DropView, Work::kWrite},
    {"list_tags", "GET", "T/tags", ListTags},
    {"get_tag", "GET", "T/tags/*", GetTag},
    {"create_tag", "POST", "T/tags", CreateTag, Work::kWrite},
    {"delete_tag", "DELETE", "T/tags/*", DeleteTag, Work::kSlowWrite},
    {"list_branches", "GET", "T/branches", ListBranches},
    {"create_branch", "POST", "T/branches", CreateBranch, Work::kWrite},
    {"drop_branch", "DELETE", "T/branches/*", DropBranch, Work::kSlowWrite},
    {"forward_branch", "POST", "T/branches/*/forward", ForwardBranch, Work::kSlowWrite},
    {"list_functions", "GET", "D/functions", ListFunctions},
    {"get_function", "GET", "D/functions/*", GetFunction},
    {"drop_function", "DELETE", "D/functions/*", GetFunction, Work::kWrite},
    {"list_databases", "GET", "databases", ListDatabases},
    {"create_database", "POST", "databases", CreateDatabase, Work::kWrite},
    {"get_database", "GET", "D", GetDatabase},
    {"drop_database", "DELETE", "D", DropDatabase, Work::kSlowWrite},
});
constexpr PaimonRoute kPaimonConfig{"get_config", "GET", "", GetConfig};
constexpr std::string_view kPrefix = "lochan";

json DefaultsFor(const Shared& shared, const AttachedCatalog& home) {
  const Options& options = home.address().connection;
  json defaults = {{"prefix", kPrefix}, {rest::kLockExtension, "1"}};
  if (options.Has(option::kLockEnabled) || !AbilitiesOf(home.warehouse()).has_atomic_rename) {
    const bool locks = !options.Has(option::kLockEnabled) || options.Flag(option::kLockEnabled);
    defaults[option::kLockEnabled.key] = locks ? "true" : "false";
  }
  if (shared.vendor) defaults["data-token.enabled"] = "true";
  return defaults;
}

class PaimonProtocol final : public Protocol {
 public:
  explicit PaimonProtocol(json defaults) : defaults_(std::move(defaults)) {}

  std::string_view name() const override { return "Paimon's protocol"; }

  // An unknown path gets 501 and never 404, which a client would take for a missing table.
  Route FindRoute(std::string_view method, std::string_view path) override {
    if (method == kPaimonConfig.method && path == "/v1/config") return Bound(kPaimonConfig, {}, path);
    const std::vector<std::string_view> parts = Split(path, '/');
    if (parts.size() > 3 && parts[0].empty() && parts[1] == "v1") {
      if (parts[2] != kPrefix)
        throw Failure(400, Format("This catalog's prefix is '{}'. Leave out the option 'prefix', and any "
                                  "path after the address's port. Iceberg's clients need the path /iceberg.",
                                  kPrefix));
      for (const PaimonRoute& route : kPaimonRoutes) {
        if (route.method != method) continue;
        std::string pattern(route.path);
        if (pattern[0] == 'T') pattern.replace(0, 1, "D/tables/*");
        if (pattern[0] == 'D') pattern.replace(0, 1, "databases/*");
        if (auto names = NamesIn(std::span(parts).subspan(3), pattern))
          return Bound(route, std::move(*names), path);
      }
    }
    throw Failure(501, Format("lochan's server has no {} {}.", method, Excerpt(path)));
  }

  // A 5xx says that the change may have been made.
  int StatusOf(ErrorCode code, std::string_view method) const override {
    using enum ErrorCode;
    if (code == kUnsupported) return 501;
    if (code == kConflict || code == kLockUnavailable) return 409;
    if (code == kCancelled || code == kStaleRead) return 503;
    const bool about_request = method != "GET" && (code == kNotFound || code == kAlreadyExists);
    return code == kInvalidArgument || about_request ? 400 : 500;
  }

  json Describe(const Failure& failure) const override {
    const auto or_null = [](const std::string& text) { return text.empty() ? json() : json(text); };
    return {{"code", failure.status},
            {"message", failure.what()},
            {"resourceType", or_null(failure.type)},
            {"resourceName", or_null(failure.resource_name)}};
  }

 private:
  Route Bound(const PaimonRoute& route, std::vector<std::string> names, std::string_view path) {
    const auto answer = [this, &route, path = std::string(path)](Admitted& request, SessionPool& sessions) {
      // A request for a lock waits in the queue before it borrows a session.
      const json action = route.answer == ChangeLock ? Member(request.body, "action", json()) : json();
      const auto run = [&] {
        const SessionPool::Loan session = sessions.Borrow();
        return route.answer({std::move(request), *session, session->default_catalog(), defaults_});
      };
      const json body = action == "acquire" ? lock_queue_.Acquire(path, run) : run();
      if (action == "release") lock_queue_.Leave(path);
      return Reply{.body = body.is_null() ? "{}" : TextOf(body)};
    };
    return {route.name, route.work, std::move(names), answer};
  }

  const json defaults_;
  LockQueue lock_queue_;
};

}  // namespace

std::unique_ptr<Protocol> MakePaimonProtocol(const Shared& shared, const AttachedCatalog& home) {
  return std::make_unique<PaimonProtocol>(DefaultsFor(shared, home));
}

}  // namespace lochan::server
