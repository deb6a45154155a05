#include "table/iceberg/metadata/metadata.h"

#include <algorithm>
#include <ranges>

#include "base/encoding/json.h"
#include "base/format.h"
#include "base/text.h"
#include "schema/value_text.h"
#include "table/iceberg/metadata/types.h"
#include "table/snapshot/time_travel.h"

namespace lochan::iceberg {
namespace {

using nlohmann::json;

[[noreturn]] void FailNotMetadata(const json::exception& problem) {
  Fail(ErrorCode::kCorrupt, "it is not Iceberg table metadata, or is damaged ({})",
       std::string_view(problem.what()).substr(0, 200));
}

void ParseSchemas(const json& root, Metadata& table) {
  std::map<std::int32_t, Value> defaults;
  int newest = 0;
  const auto add = [&](const json& schema) {
    const int id = schema.value("schema-id", 0);
    newest = std::max(newest, id);
    try {
      table.schemas[id] = ParseSchema(schema, defaults);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kUnsupported) throw;
      table.unsupported_schemas[id] = error.what();
    }
  };
  for (const json& schema : Optional(root, "schemas")) add(schema);
  if (Optional(root, "schemas").empty()) add(root.at("schema"));
  table.current_schema_id = root.value("current-schema-id", newest);
  table.defaults = std::make_shared<const std::map<std::int32_t, Value>>(std::move(defaults));
  if (const json& mapping = Optional(Optional(root, "properties"), kNameMappingKey); mapping.is_string()) {
    table.name_mapping =
        std::make_shared<const NameMapping>(ParseNameMapping(ParseJson(mapping.get<std::string>())));
  }
}

void SetTypes(PartitionField& field, const Metadata& table) {
  if (const std::optional<Field> source = table.FindInAnySchema(field.source_id)) {
    field.source_type = LeafOf(*source).type;
  } else if (field.transform.kind != Transform::Kind::kVoid) {
    field.transform = {};
  }
  field.type = field.transform.ResultType(field.source_type);
}

PartitionSpec ParseSpec(const json& fields, const Metadata& table) {
  constexpr int kFirstPartitionId = 1000;
  PartitionSpec spec;
  for (const json& node : fields) {
    const json& sources = Optional(node, "source-ids");
    PartitionField field{node.value("source-id", sources.size() == 1 ? sources[0].get<int>() : -1),
                         node.value("field-id", kFirstPartitionId + static_cast<int>(spec.fields.size())),
                         Transform::Parse(node.at("transform").get<std::string>())};
    field.name = node.value("name", "");
    SetTypes(field, table);
    spec.fields.push_back(std::move(field));
  }
  return spec;
}

void ParseSnapshots(const json& root, Metadata& table) {
  for (const json& node : Optional(root, "snapshots")) {
    Snapshot snapshot{node.at("snapshot-id"), node.at("timestamp-ms")};
    if (!Optional(node, "schema-id").is_null()) snapshot.schema_id = node["schema-id"];
    if (!Optional(node, "key-id").is_null())
      Fail(ErrorCode::kUnsupported, "it uses table encryption, which lochan does not support.");
    if (Optional(node, "manifest-list").is_string()) {
      snapshot.manifest_list = node["manifest-list"];
    } else {
      snapshot.manifests = node.at("manifests");
    }
    if (!Optional(node, "parent-snapshot-id").is_null()) snapshot.parent_id = node["parent-snapshot-id"];
    snapshot.sequence_number = node.value("sequence-number", std::int64_t{0});
    snapshot.summary = &Optional(node, "summary");
    const auto count = [&](const char* key) {
      return std::clamp<std::int64_t>(snapshot.Count(key).value_or(0), 0, UINT32_MAX);
    };
    snapshot.added_files = count("added-data-files") + count("added-delete-files");
    snapshot.has_files = count("total-data-files") > 0;
    table.snapshots.insert_or_assign(table.snapshots.end(), node.at("snapshot-id"), std::move(snapshot));
  }

  if (const json& current = Optional(root, "current-snapshot-id"); !current.is_null() && current != -1) {
    table.current_snapshot_id = current;
    table.branches["main"] = *table.current_snapshot_id;
  }
  for (const auto& [name, ref] : Optional(root, "refs").items()) {
    const std::int64_t id = ref.at("snapshot-id");
    if (ref.at("type") == "tag") {
      table.tags[name] = id;
    } else {
      table.branches[name] = id;
    }
  }
  if (table.branches.contains("main")) table.current_snapshot_id = table.branches["main"];
  for (const json& entry : Optional(root, "snapshot-log"))
    table.history.emplace_back(entry.at("timestamp-ms"), entry.at("snapshot-id"));
}

using Refs = std::map<std::string, std::int64_t>;

std::vector<std::string> NamesOf(const Refs& refs) {
  return std::ranges::to<std::vector>(std::views::keys(refs));
}

std::int64_t FindRef(const Refs& refs, std::string_view what, const std::string& name) {
  if (!refs.contains(name)) FailNoSuchRef("The table", what, name, NamesOf(refs));
  return refs.at(name);
}

// Only the main branch has a log, so another goes by its snapshots' own times.
std::int64_t FindOnBranchAsOf(const Metadata& table, std::int64_t newest, std::int64_t millis) {
  std::optional<std::int64_t> oldest;
  for (const Snapshot* snapshot : table.Ancestry(table.Find(newest))) {
    if (snapshot->timestamp_millis <= millis) return snapshot->id;
    oldest = snapshot->timestamp_millis;
  }
  FailNoSnapshotAsOf("The branch", millis, "Its oldest is of", oldest);
}

std::int64_t FindAsOf(const Metadata& table, std::int64_t millis) {
  for (const auto& [since, id] : std::views::reverse(table.history)) {
    if (since <= millis) return id;
  }
  FailNoSnapshotAsOf("The table", millis, "Its history starts at",
                     table.history.empty() ? std::nullopt : std::optional(table.history[0].first));
}

}  // namespace

const json& Optional(const json& node, std::string_view key) {
  static const json kNull;
  const auto found = node.find(key);
  return found != node.end() ? *found : kNull;
}

std::string Snapshot::Summary(std::string_view key) const {
  const json& text = Optional(*summary, key);
  return text.is_string() ? text.get<std::string>() : "";
}

std::optional<std::int64_t> Snapshot::Count(std::string_view key) const {
  return ParseNumber<std::int64_t>(Summary(key));
}

Metadata Metadata::Parse(std::string_view text) {
  try {
    return Of(ParseJson(text));
  } catch (const json::exception& problem) {
    FailNotMetadata(problem);
  }
}

Metadata Metadata::Of(json document) { return Sharing(std::make_shared<const json>(std::move(document))); }

Metadata Metadata::Sharing(std::shared_ptr<const json> document) {
  try {
    Metadata table{.document = std::move(document)};
    const json& root = *table.document;
    table.format_version = root.at("format-version");
    if (table.format_version < 1 || table.format_version > kNewestFormatVersion) {
      Fail(ErrorCode::kUnsupported, "it has Iceberg format version {}, and lochan reads 1 to {}.",
           table.format_version, kNewestFormatVersion);
    }
    table.uuid = Optional(root, "table-uuid").dump();
    table.location = root.at("location");
    table.default_spec_id = root.value("default-spec-id", 0);
    Options::Map properties;
    for (const auto& [key, value] : Optional(root, "properties").items())
      properties[key] = value.is_string() ? value.get<std::string>() : value.dump();
    table.properties = Options(std::move(properties));
    if (const json& path = Optional(Optional(root, "properties"), "write.metadata.path"); path.is_string())
      table.metadata_directory = path;
    ParseSchemas(root, table);
    for (const json& spec : Optional(root, "partition-specs"))
      table.specs[spec.at("spec-id")] = ParseSpec(spec.at("fields"), table);
    if (table.specs.empty()) table.specs[0] = ParseSpec(root.at("partition-spec"), table);
    ParseSnapshots(root, table);
    return table;
  } catch (const json::exception& problem) {
    FailNotMetadata(problem);
  }
}

const Snapshot* Metadata::Find(std::optional<std::int64_t> id) const {
  const auto found = id ? snapshots.find(*id) : snapshots.end();
  return found != snapshots.end() ? &found->second : nullptr;
}

const Snapshot* Metadata::HeadOf(const std::string& branch) const {
  const auto found = branches.find(branch);
  if (found == branches.end()) return nullptr;
  if (!snapshots.contains(found->second))
    Fail(ErrorCode::kCorrupt, "The table's metadata lacks snapshot {}, the newest of its branch {}.",
         found->second, Excerpt(branch));
  return Find(found->second);
}

// The bound ends a cycle in damaged metadata.
std::vector<const Snapshot*> Metadata::Ancestry(const Snapshot* snapshot) const {
  std::vector<const Snapshot*> chain;
  for (; snapshot != nullptr && chain.size() < snapshots.size(); snapshot = Find(snapshot->parent_id))
    chain.push_back(snapshot);
  return chain;
}

Metadata::State Metadata::Select(const TableVersion& wanted) {
  const SnapshotRefs refs{[&](const std::string& name) { return tags.contains(name); },
                          [&] { return NamesOf(tags); }, [&] { return NamesOf(branches); }};
  const TableVersion version = ResolveName(wanted, refs, "The table");
  std::optional<std::int64_t> id = current_snapshot_id;
  const bool is_branch = !version.snapshot_id && !version.as_of_millis && !version.tag;
  if (version.snapshot_id) id = version.snapshot_id;
  if (version.as_of_millis && version.branch.value_or(kMainBranch) == kMainBranch)
    id = FindAsOf(*this, *version.as_of_millis);
  if (version.branch && version.branch != kMainBranch) {
    const std::int64_t newest = FindRef(branches, "branch", *version.branch);
    if (is_branch) id = newest;
    if (version.as_of_millis) id = FindOnBranchAsOf(*this, newest, *version.as_of_millis);
  }
  if (version.tag) id = FindRef(tags, "tag", *version.tag);

  if (id && !snapshots.contains(*id)) {
    std::vector<std::string> recent;
    for (const auto& [since, known] : std::views::reverse(history)) recent.push_back(std::to_string(known));
    Fail(ErrorCode::kNotFound,
         "The table has no snapshot {}; it may have expired. Its latest are: {}. To read a metadata version, "
         "give its file.",
         *id, JoinSome(recent));
  }

  const Snapshot* snapshot = id ? &snapshots.at(*id) : nullptr;
  const std::int32_t schema =
      is_branch || snapshot == nullptr ? current_schema_id : snapshot->schema_id.value_or(current_schema_id);
  if (unsupported_schemas.contains(schema))
    Fail(ErrorCode::kUnsupported, "Cannot read the Iceberg table in {}: {}", location,
         unsupported_schemas.at(schema));
  if (!schemas.contains(schema))
    Fail(ErrorCode::kCorrupt, "The table's metadata lacks its schema {}.", schema);

  selected_schema_id = schema;
  for (auto& [number, spec] : specs) {
    for (PartitionField& field : spec.fields) SetTypes(field, *this);
  }
  return {snapshot, &schemas.at(schema), is_branch ? version.branch.value_or(kMainBranch) : ""};
}

const PartitionSpec& Metadata::Spec(std::int32_t id) const {
  if (!specs.contains(id)) Fail(ErrorCode::kCorrupt, "it is of partition spec {}, which the table lacks", id);
  return specs.at(id);
}

std::optional<Field> Metadata::FindInAnySchema(std::int32_t id) const {
  std::optional<Field> found;
  for (const auto& [number, columns] : std::views::reverse(schemas)) {
    if (found && number != selected_schema_id) continue;
    for (const Field& column : columns) {
      if (std::optional<Field> path = PathTo(column, id)) found = std::move(path);
    }
  }
  return found;
}

}  // namespace lochan::iceberg
