#include <algorithm>

#include "base/encoding/json.h"
#include "base/format.h"
#include "base/text.h"
#include "server/paimon/routes.h"
#include "table/paimon/maintain/procedures.h"
#include "table/paimon/maintain/tags.h"

// Tags and branches. Changes go through the procedures that SQL has.

namespace lochan::server {
namespace {

Failure AboutRef(int status, const Target& target, const std::string& type, const std::string& name) {
  return {status,
          Format("{} has {} {} {}.", target.table.name.ToString(), status == 404 ? "no" : "the", Lower(type),
                 Excerpt(name)),
          type, name};
}

paimon::Snapshot RequireTag(const Call& call, const Target& target, const std::string& name) {
  if (std::optional<paimon::Snapshot> tagged = call.HistoryOf(target)->FindTag(name))
    return std::move(*tagged);
  throw AboutRef(404, target, "TAG", name);
}

bool HasBranch(const Call& call, const Target& target, const std::string& name) {
  return call.HistoryOf(target)->OfBranch(name)->NewestSchemaId().has_value();
}

json RunOnBranch(const Call& call, const char* procedure) {
  const Target target = call.RequireTable();
  if (!HasBranch(call, target, call.names[2])) throw AboutRef(404, target, "BRANCH", call.names[2]);
  // A client's fast-forward is Java's, which replaces whatever the main branch has got meanwhile.
  paimon::Call(*call.OpenPaimon(target), {procedure, {{"branch", call.names[2]}, {"force", "true"}}});
  return {};
}

}  // namespace

json ListTags(const Call& call) {
  std::vector<std::string> names = call.HistoryOf(call.RequireTable())->TagNames();
  std::ranges::sort(names);
  const std::string start = call.Parameter("tagNamePrefix");
  return PageOf(call, "tags", names,
                [&](const std::string& name) { return name.starts_with(start) ? json(name) : json(); });
}

json GetTag(const Call& call) {
  const paimon::Snapshot tagged = RequireTag(call, call.RequireTable(), call.names[2]);
  const std::optional<paimon::TagLife> life = paimon::LifeOfTag(tagged);
  return {{"tagName", call.names[2]},
          {"snapshot", json::parse(paimon::SnapshotTextOf(tagged))},
          {"tagCreateTime", life ? json(life->created_millis) : json()},
          {"tagTimeRetained", life ? json(Format("{} ms", life->retained_millis)) : json()}};
}

json CreateTag(const Call& call) {
  const Target target = call.RequireTable();
  const std::shared_ptr<const paimon::History> history = call.HistoryOf(target);
  const std::string name = call.body.at("tagName");
  if (history->FindTag(name)) throw AboutRef(409, target, "TAG", name);
  const json id = Member(call.body, "snapshotId", json());
  const std::optional<paimon::Snapshot> snapshot =
      id.is_null() ? history->Latest() : history->Find(id.get<std::int64_t>());
  if (!snapshot) throw AboutRef(404, target, "SNAPSHOT", id.is_null() ? "LATEST" : id.dump());
  ProcedureCall procedure{"create_tag", {{"tag", name}, {"snapshot", std::to_string(snapshot->id)}}};
  if (const auto retained = Member<std::string>(call.body, "timeRetained"); !retained.empty())
    procedure.arguments["time_retained"] = retained;
  paimon::Call(*call.OpenPaimon(target), procedure);
  return {};
}

json DeleteTag(const Call& call) {
  const Target target = call.RequireTable();
  RequireTag(call, target, call.names[2]);
  paimon::Call(*call.OpenPaimon(target), {"delete_tag", {{"tag", call.names[2]}}});
  return {};
}

json ListBranches(const Call& call) {
  const Target target = call.RequireTable();
  std::vector<std::string> names = call.HistoryOf(target)->Branches();
  std::erase_if(names, [&](const std::string& name) { return !HasBranch(call, target, name); });
  return {{"branches", names}};
}

json CreateBranch(const Call& call) {
  const Target target = call.RequireTable();
  const std::string name = call.body.at("branch");
  if (name != "main" && !name.empty() && HasBranch(call, target, name))
    throw AboutRef(409, target, "BRANCH", name);
  ProcedureCall procedure{"create_branch", {{"branch", name}}};
  if (const auto tag = Member<std::string>(call.body, "fromTag"); !tag.empty()) {
    RequireTag(call, target, tag);
    procedure.arguments["tag"] = tag;
  }
  paimon::Call(*call.OpenPaimon(target), procedure);
  return {};
}

json DropBranch(const Call& call) { return RunOnBranch(call, "delete_branch"); }

json ForwardBranch(const Call& call) { return RunOnBranch(call, "fast_forward"); }

}  // namespace lochan::server
