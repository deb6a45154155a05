#include "base/format.h"
#include "base/text.h"
#include "server/iceberg/commit.h"
#include "server/iceberg/metadata_files.h"
#include "server/iceberg/places.h"
#include "server/iceberg/routes.h"
#include "server/iceberg/view_updates.h"

namespace lochan::iceberg_server {
namespace {

Answer CommitView(const Call& call, Change change) {
  std::string reply;
  change.type = Type::kView;
  change.committed = [&](const StoredMetadata& view) { reply = ResultOf(view); };
  Commit(call, {std::move(change)});
  return reply;
}

void CheckViewRequirements(const json& requirements, const StoredMetadata& view) {
  for (const json& requirement : requirements) {
    if (requirement.at("type") != "assert-view-uuid")
      Fail(ErrorCode::kInvalidArgument,
           "A view has only the requirement assert-view-uuid. Leave the others out.");
    const std::string found = view.document.at("view-uuid");
    if (const std::string expected = requirement.at("uuid"); !EqualsIgnoreCase(expected, found))
      throw Failure(409, Format("Requirement failed: view UUID does not match: expected {} != {}",
                                Excerpt(expected), found));
  }
}

}  // namespace

// A view gets a directory that no table will ask for.
Answer CreateView(const Call& call) {
  Change change{.name = {call.Namespace(), call.body.at("name")}, .creates = true};
  call.RequireFree(change.name, Type::kView);
  std::string location = Member<std::string>(call.body, "location");
  change.has_own_location = location.empty();
  if (location.empty()) location = ChooseLocationFor(call, change.name, false);
  json version = call.body.at("view-version");
  version["schema-id"] = -1;
  const json updates = {{{"action", "add-schema"}, {"schema", call.body.at("schema")}},
                        {{"action", "add-view-version"}, {"view-version", version}},
                        {{"action", "set-current-view-version"}, {"view-version-id", -1}},
                        {{"action", "set-properties"}, {"updates", rest::TextMap(call.body, "properties")}}};
  change.apply = [&](const StoredMetadata& /*none*/) { return UpdatedView(EmptyView(location), updates); };
  return CommitView(call, std::move(change));
}

Answer RegisterView(const Call& call) {
  return ResultOf(Register(call, Type::kView, [](const json& view) { UpdatedView(view, json::array()); }));
}

Answer LoadView(const Call& call) {
  RefreshToLoad(call, call.Name(), Type::kView, call.Known());
  return ResultOf(call.Known());
}

Answer ReplaceView(const Call& call) {
  return CommitView(call, {.name = call.Name(),
                           .check = std::bind_front(CheckViewRequirements,
                                                    Member(call.body, "requirements", json::array())),
                           .apply = [&](StoredMetadata view) {
                             return UpdatedView(std::move(view.document), call.body.at("updates"));
                           }});
}

}  // namespace lochan::iceberg_server
