#include <algorithm>

#include "base/clock.h"
#include "base/format.h"
#include "base/random.h"
#include "base/text.h"
#include "server/iceberg/commit.h"
#include "server/iceberg/metadata_files.h"
#include "server/iceberg/new_table.h"
#include "server/iceberg/places.h"
#include "server/iceberg/routes.h"
#include "server/iceberg/validate.h"
#include "table/iceberg/metadata/metadata.h"
#include "table/iceberg/metadata/requirements.h"

namespace lochan::iceberg_server {
namespace {

bool ChangesDefinition(const json& update) {
  const auto& action = update.at("action").get_ref<const std::string&>();
  return action.contains("schema") || action.contains("spec") || action.contains("sort-order");
}

// `before` is empty for a table that the updates create.
json Applied(StoredMetadata before, const iceberg::Updates& updates) {
  const bool creates = before.file.empty();
  if (creates) {
    const bool has_version = std::ranges::any_of(
        updates, [](const json& update) { return update.at("action") == "upgrade-format-version"; });
    before.document = iceberg::EmptyDocument(has_version ? 1 : 2, RandomUuid(), "");
  }
  const json uuid = before.document.at("table-uuid");
  const std::int64_t millis =
      std::max(NowMillis(), before.document.value("last-updated-ms", std::int64_t{0}));
  json document = iceberg::Updated(std::move(before.document), updates, millis);
  if (document.at("table-uuid") != uuid && before.text.contains("\"table-uuid\""))
    Fail(ErrorCode::kInvalidArgument, "A table's UUID cannot change. Leave out assign-uuid.");
  if (creates || std::ranges::any_of(updates, ChangesDefinition)) CheckDefinition(document);
  return document;
}

// For a `CommitTableRequest`, which must outlive the result.
Change ChangeFor(const Call& call, const TableName& name, const json& request) {
  const json& requirements = request.at("requirements");
  const auto& updates = request.at("updates").get_ref<const iceberg::Updates&>();
  std::ranges::for_each(updates, CheckUpdate);
  const auto asserts_create = [](const json& requirement) {
    return requirement.at("type") == "assert-create";
  };
  const auto& all = requirements.get_ref<const json::array_t&>();
  Change change{.name = name, .creates = std::ranges::any_of(all, asserts_create)};
  if (change.creates && !std::ranges::all_of(all, asserts_create))
    Fail(ErrorCode::kInvalidArgument,
         "A commit that creates a table can require nothing else. Leave the rest out.");
  if (change.creates && IsValidName(name.table) &&
      call.entries().Read(name).transform([](const auto& entry) { return entry.type; }) == Type::kTable)
    throw Failure(409, "Requirement failed: table already exists");

  change.check = [&call, &requirements](const StoredMetadata& table) {
    const std::optional<std::string> unmet = iceberg::FindUnmet(table.document, requirements);
    if (!unmet) return;
    ++call.shared.metrics.commits_conflicted;
    throw Failure(409, "Requirement failed: " + unmet->substr(0, 1000));
  };
  if (!change.creates && updates.empty()) return change;
  change.apply = [&call, &updates, name](StoredMetadata before) {
    json document = Applied(std::move(before), updates);
    if (document.at("location").get<std::string>().empty())
      document["location"] = ChooseLocationFor(call, name, true);
    return document;
  };
  return change;
}

}  // namespace

Answer CreateTable(const Call& call) {
  const TableName name{call.Namespace(), call.body.at("name")};
  call.RequireFree(name, Type::kTable);
  const bool is_staged = Member(call.body, "stage-create", false);
  std::string location = Member<std::string>(call.body, "location");
  while (location.size() > 1 && location.ends_with('/')) location.pop_back();
  Change change{.name = name, .creates = true, .has_own_location = location.empty()};
  if (location.empty()) location = ChooseLocationFor(call, name, !is_staged);
  StoredMetadata table{.document = NewTableMetadata(call.body, location)};

  if (is_staged) {
    const std::vector<std::string> paths = Places(table.document).Paths(call);
    CheckPlaces(call, name, {paths.begin() + (change.has_own_location ? 1 : 0), paths.end()});
    table.text = TextOf(table.document);
    // On local disk, DuckDB does not make the directory for its manifests.
    call.home.storage()->MakeDirectory(call.shared.boundary.Allowed(MetadataDirectoryIn(table.document)));
  } else {
    change.apply = [document = table.document](const StoredMetadata& /*none*/) { return document; };
    change.committed = [&](const StoredMetadata& created) { table = created; };
    Commit(call, {change});
  }
  return ResultOf(table, AccessTo(call, name, table));
}

Answer RegisterTable(const Call& call) {
  const StoredMetadata table = Register(call, Type::kTable, CheckDefinition);
  return ResultOf(table, AccessTo(call, {call.Namespace(), call.body.at("name")}, table));
}

Answer LoadTable(const Call& call) {
  RefreshToLoad(call, call.Name(), Type::kTable, call.Known());
  return ResultOf(call.Known(), AccessTo(call, call.Name(), call.Known()));
}

Answer LoadCredentials(const Call& call) {
  Refresh(call, call.Name(), Type::kTable, call.Known());
  const json access = AccessTo(call, call.Name(), call.Known());
  return TextOf({{"storage-credentials", access.value("storage-credentials", json::array())}});
}

Answer UpdateTable(const Call& call) {
  if (const json identifier = Member(call.body, "identifier", json());
      !identifier.is_null() && NameIn(identifier).table != call.Name().table)
    Fail(ErrorCode::kInvalidArgument, "The path and the identifier name different tables. Give the same.");
  std::string reply;
  Change change = ChangeFor(call, call.Name(), call.body);
  change.committed = [&](const StoredMetadata& table) { reply = ResultOf(table); };
  Commit(call, {std::move(change)});
  return reply;
}

Answer CommitTransaction(const Call& call) {
  std::vector<Change> changes;
  for (const json& request : call.body.at("table-changes").get_ref<const json::array_t&>())
    changes.push_back(ChangeFor(call, NameIn(request.at("identifier")), request));
  Commit(call, std::move(changes));
  return {};
}

}  // namespace lochan::iceberg_server
