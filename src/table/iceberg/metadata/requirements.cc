#include "table/iceberg/metadata/requirements.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/errors.h"
#include "base/text.h"
#include "table/iceberg/metadata/metadata.h"

namespace lochan::iceberg {
namespace {

using nlohmann::json;

// A requirement that one number in the metadata has not changed.
struct NumberRequirement {
  std::string_view key;      // In the requirement, whose type is `assert-` and this.
  const char* member;        // In the metadata.
  const char* words;         // Iceberg's own, which its clients' tests look for.
  std::string_view actions;  // Those that depend on the number.
};

constexpr auto kNumberRequirements = std::to_array<NumberRequirement>({
    {"last-assigned-field-id", "last-column-id", "last assigned field id", "add-schema"},
    {"current-schema-id", "current-schema-id", "current schema",
     "set-current-schema add-spec add-sort-order add-snapshot set-properties"},
    {"last-assigned-partition-id", "last-partition-id", "last assigned partition id", "add-spec"},
    {"default-spec-id", "default-spec-id", "default partition spec",
     "set-default-spec set-current-schema add-snapshot"},
    {"default-sort-order-id", "default-sort-order-id", "default sort order",
     "set-default-sort-order set-current-schema"},
});

json HeadOfRef(const json& document, const std::string& name) {
  const json& id = Optional(Optional(Optional(document, "refs"), name), "snapshot-id");
  const json& current = Optional(document, "current-snapshot-id");
  return id.is_null() && name == kMainBranch && current != -1 ? current : id;
}

std::optional<std::string> CheckRef(const json& document, const json& requirement) {
  const std::string name = requirement.at("ref");
  const json& expected = Optional(requirement, "snapshot-id");
  const json found = HeadOfRef(document, name);
  if (found == expected) return std::nullopt;
  if (found.is_null()) return Format("branch or tag {} is missing, expected {}", name, expected.dump());
  const char* type = Optional(Optional(document.at("refs"), name), "type") == "tag" ? "tag" : "branch";
  if (expected.is_null()) return Format("{} {} was created concurrently", type, name);
  return Format("{} {} has changed: expected id {} != {}", type, name, expected.dump(), found.dump());
}

std::optional<std::string> CheckRequirement(const json& document, const json& requirement) {
  const std::string type = requirement.at("type");
  if (type == "assert-create") return "table already exists";
  if (type == "assert-ref-snapshot-id") return CheckRef(document, requirement);
  if (type == "assert-table-uuid") {
    const std::string found = document.at("table-uuid");
    const std::string expected = requirement.at("uuid");
    if (EqualsIgnoreCase(found, expected)) return std::nullopt;
    return Format("UUID does not match: expected {} != {}", expected, found);
  }
  for (const NumberRequirement& number : kNumberRequirements) {
    if (type != Format("assert-{}", number.key)) continue;
    const std::int64_t found = document.at(number.member);
    const std::int64_t expected = requirement.at(number.key);
    if (found == expected) return std::nullopt;
    return Format("{} changed: expected id {} != {}", number.words, expected, found);
  }
  Fail(ErrorCode::kInvalidArgument, "lochan does not know the requirement {} of an Iceberg table.",
       Excerpt(type));
}

}  // namespace

json RequirementsFor(const json& base, const Updates& updates) {
  std::set<std::string, std::less<>> actions;
  std::set<std::string> refs;
  for (const json& update : updates) {
    actions.insert(update.at("action").get<std::string>());
    if (update.contains("ref-name")) refs.insert(update["ref-name"].get<std::string>());
  }
  // Which snapshots may go depends on where every ref is.
  if (actions.contains("remove-snapshots")) {
    refs.insert(kMainBranch);
    for (const auto& [name, ref] : Optional(base, "refs").items()) refs.insert(name);
  }

  json requirements = json::array();
  if (base.contains("table-uuid"))
    requirements.push_back({{"type", "assert-table-uuid"}, {"uuid", base["table-uuid"]}});
  for (const std::string& name : refs) {
    requirements.push_back(
        {{"type", "assert-ref-snapshot-id"}, {"ref", name}, {"snapshot-id", HeadOfRef(base, name)}});
  }
  for (const NumberRequirement& number : kNumberRequirements) {
    const bool is_needed = std::ranges::any_of(
        Split(number.actions, ' '), [&](std::string_view action) { return actions.contains(action); });
    if (is_needed && base.contains(number.member))
      requirements.push_back({{"type", Format("assert-{}", number.key)}, {number.key, base[number.member]}});
  }
  return requirements;
}

std::optional<std::string> FindUnmet(const json& document, const json& requirements) {
  for (const json& requirement : requirements) {
    if (std::optional<std::string> problem = CheckRequirement(document, requirement)) return problem;
  }
  return std::nullopt;
}

Updates UpdatesToCreate(const json& document) {
  const json whole = Completed(document);
  const json spec = {{"spec-id", whole.at("default-spec-id")},
                     {"fields", SpecIn(whole, whole.at("default-spec-id"))}};
  json order = {{"order-id", 0}, {"fields", json::array()}};
  for (const json& one : whole.at("sort-orders")) {
    if (one.at("order-id") == whole.at("default-sort-order-id")) order = one;
  }
  return {{{"action", "assign-uuid"}, {"uuid", whole.at("table-uuid")}},
          {{"action", "upgrade-format-version"}, {"format-version", whole.at("format-version")}},
          {{"action", "add-schema"},
           {"schema", SchemaIn(whole, whole.at("current-schema-id"))},
           {"last-column-id", whole.at("last-column-id")}},
          {{"action", "set-current-schema"}, {"schema-id", -1}},
          {{"action", "add-spec"}, {"spec", spec}},
          {{"action", "set-default-spec"}, {"spec-id", -1}},
          {{"action", "add-sort-order"}, {"sort-order", order}},
          {{"action", "set-default-sort-order"}, {"sort-order-id", -1}},
          {{"action", "set-location"}, {"location", whole.at("location")}},
          {{"action", "set-properties"}, {"updates", whole.at("properties")}}};
}

}  // namespace lochan::iceberg
