#include "table/paimon/metadata/snapshot.h"

#include "base/encoding/json.h"
#include "base/text.h"

namespace lochan::paimon {
namespace {

using nlohmann::json;

constexpr int kSnapshotVersion = 3;
constexpr const char* kFingerprint = "lochan.fingerprint";

template <typename T>
std::optional<T> Optional(const json& node, const char* key) {
  const auto found = node.find(key);
  return found == node.end() || found->is_null() ? std::nullopt : std::optional(found->get<T>());
}

// A snapshot's properties are all text. Java's compaction of manifests copies them to its own snapshot, so a
// note says which one it is for.
Snapshot::Note NoteFrom(const json& properties, std::optional<std::int64_t> id) {
  const auto text = [&](const char* key) { return Optional<std::string>(properties, key).value_or(""); };
  if (ParseNumber<std::int64_t>(text("lochan.snapshot")) != id) return {};
  return {text("lochan.operation"),
          text("lochan.user"),
          text("lochan.statement"),
          ParseNumber<std::int64_t>(text("lochan.rows-added")),
          ParseNumber<std::int64_t>(text("lochan.rows-removed")),
          text("lochan.adopted")};
}

void AddNote(const Snapshot::Note& note, nlohmann::ordered_json& node) {
  const auto spell = [](const std::optional<std::int64_t>& count) {
    return count ? std::to_string(*count) : "";
  };
  for (const auto& [key, value] : {std::pair("lochan.operation", note.operation),
                                   {"lochan.user", note.user},
                                   {"lochan.adopted", note.adopted},
                                   {"lochan.statement", note.statement},
                                   {"lochan.rows-added", spell(note.rows_added)},
                                   {"lochan.rows-removed", spell(note.rows_removed)}}) {
    if (value.empty()) continue;
    node["properties"]["lochan.snapshot"] = node["id"].dump();
    node["properties"][key] = value;
  }
}

}  // namespace

Snapshot Snapshot::Parse(std::string text) {
  const json node = ParseJson(text);
  const auto number = [&](const char* key) { return Optional<std::int64_t>(node, key); };
  const auto name = [&](const char* key) { return Optional<std::string>(node, key).value_or(""); };
  if (number("version") > kSnapshotVersion) {
    Fail(ErrorCode::kUnsupported, "it has format version {}, and this lochan reads up to {}. Upgrade lochan.",
         *number("version"), kSnapshotVersion);
  }
  return {.id = node.at("id"),
          .uuid = name("uuid"),
          .schema_id = node.at("schemaId"),
          .base = {node.at("baseManifestList"), number("baseManifestListSize")},
          .delta = {node.at("deltaManifestList"), number("deltaManifestListSize")},
          .changelog = {name("changelogManifestList"), number("changelogManifestListSize")},
          .index_manifest = name("indexManifest"),
          .statistics = name("statistics"),
          .commit_user = name("commitUser"),
          .commit_identifier = number("commitIdentifier").value_or(INT64_MAX),
          .commit_kind = node.at("commitKind"),
          .time_millis = node.at("timeMillis"),
          .total_rows = number("totalRecordCount"),
          .delta_rows = number("deltaRecordCount"),
          .changelog_rows = number("changelogRecordCount"),
          .watermark = number("watermark"),
          .next_row_id = number("nextRowId"),
          .fingerprint = Optional<std::string>(node.value("properties", json()), kFingerprint).value_or(""),
          .note = NoteFrom(node.value("properties", json()), number("id")),
          .text = std::move(text)};
}

std::string Snapshot::ToJson() const {
  nlohmann::ordered_json node = {{"version", kSnapshotVersion},
                                 {"id", id},
                                 {"schemaId", schema_id},
                                 {"baseManifestList", base.name},
                                 {"deltaManifestList", delta.name},
                                 {"commitUser", commit_user},
                                 {"commitIdentifier", commit_identifier},
                                 {"commitKind", commit_kind},
                                 {"timeMillis", time_millis}};
  for (const auto& [key, value] :
       {std::pair("baseManifestListSize", base.size), std::pair("deltaManifestListSize", delta.size),
        std::pair("totalRecordCount", total_rows), std::pair("deltaRecordCount", delta_rows),
        std::pair("changelogManifestListSize", changelog.size),
        std::pair("changelogRecordCount", changelog_rows), std::pair("watermark", watermark),
        std::pair("nextRowId", next_row_id)}) {
    if (value) node[key] = *value;
  }
  if (!uuid.empty()) node["uuid"] = uuid;
  if (!changelog.name.empty()) node["changelogManifestList"] = changelog.name;
  if (!index_manifest.empty()) node["indexManifest"] = index_manifest;
  if (!statistics.empty()) node["statistics"] = statistics;
  if (!fingerprint.empty()) node["properties"][kFingerprint] = fingerprint;
  AddNote(note, node);
  return node.dump(2);
}

}  // namespace lochan::paimon
