#include "table/iceberg/metadata/definition.h"

#include "base/errors.h"
#include "base/text.h"
#include "options/history_options.h"
#include "options/iceberg_options.h"
#include "table/iceberg/metadata/types.h"

namespace lochan::iceberg {
namespace {

using nlohmann::json;
using PathsById = std::map<std::int32_t, ColumnPath>;

constexpr const char* kCommentKey = "comment";

PathsById PathsOf(const std::vector<Field>& columns) {
  PathsById paths;
  ForEachField(columns, [&](const Field& field, const ColumnPath& path) { paths[field.id] = path; });
  return paths;
}

// Leaves out void fields, and under time travel those of a column that did not exist yet.
std::vector<KeyTerm> TermsOf(const json& fields, const PathsById& paths) {
  std::vector<KeyTerm> terms;
  for (const json& field : fields) {
    const json& sources = Optional(field, "source-ids");
    const std::int32_t id = field.value("source-id", sources.empty() ? -1 : sources[0].get<int>());
    if (!paths.contains(id) || field.at("transform") == "void") continue;
    terms.push_back({paths.at(id), field.at("transform"), field.value("name", ""),
                     field.value("direction", "") == "desc", field.value("null-order", "") != "nulls-last",
                     id});
  }
  return terms;
}

// A column's own mode of statistics follows its renaming, and goes with it. Java refuses one for a missing
// column.
void FollowColumns(const std::vector<Field>& before, const std::vector<Field>& after,
                   Options::Map& properties) {
  const std::string_view prefix =
      option::kColumnMetricsMode.key.substr(0, option::kColumnMetricsMode.key.size() - 1);
  const auto key_of = [&](const ColumnPath& path) { return std::string(prefix) + Join(path, "."); };
  const PathsById now = PathsOf(after);
  Options::Map moved;
  for (const auto& [id, path] : PathsOf(before)) {
    auto entry = properties.extract(key_of(path));
    if (entry && now.contains(id)) moved.emplace(key_of(now.at(id)), std::move(entry.mapped()));
  }
  properties.merge(moved);
}

void AddPropertyUpdates(const json& document, const Options::Map& wanted, Updates& updates) {
  const json& stored = document.at("properties");
  json changed = json::object();
  json removed = json::array();
  for (const auto& [key, value] : wanted) {
    if (Optional(stored, key) != value) changed[key] = value;
  }
  // SchemaOf() hides these, so their absence means nothing.
  for (const auto& [key, value] : stored.items()) {
    if (!wanted.contains(key) && key != kManagedKey && key != option::kType.key &&
        key != option::kFormatVersion.key)
      removed.push_back(key);
  }
  if (!changed.empty()) updates.push_back({{"action", "set-properties"}, {"updates", std::move(changed)}});
  if (!removed.empty())
    updates.push_back({{"action", "remove-properties"}, {"removals", std::move(removed)}});
}

}  // namespace

TableSchema SchemaOf(const Metadata& table, const std::vector<Field>& columns) {
  const json& document = *table.document;
  Options::Map options = table.properties.values();
  options.erase(kManagedKey);
  const auto comment = options.extract(kCommentKey);
  options[std::string(option::kType.key)] = "iceberg-table";
  options[std::string(option::kFormatVersion.key)] = std::to_string(table.format_version);

  TableSchema schema{
      .fields = columns, .options = Options(std::move(options)), .comment = comment ? comment.mapped() : ""};
  try {
    schema.highest_field_id = document.value("last-column-id", 0);
    const PathsById paths = PathsOf(columns);
    schema.partition_terms = TermsOf(SpecIn(document, table.default_spec_id), paths);
    for (const json& order : Optional(document, "sort-orders")) {
      if (order.at("order-id") == Optional(document, "default-sort-order-id"))
        schema.sort_order = TermsOf(order.at("fields"), paths);
    }
  } catch (const json::exception& problem) {
    Fail(ErrorCode::kCorrupt, "The partition spec or the sort order of the table in {} is damaged: {}.",
         table.location, problem.what());
  }
  for (const KeyTerm& term : schema.partition_terms) {
    if (term.is_plain_column() && !std::ranges::contains(schema.partition_keys, term.column[0]))
      schema.partition_keys.push_back(term.column[0]);
  }
  return schema;
}

Updates UpdatesFor(const json& document, TableSchema wanted, OldRows old_rows) {
  // The snapshots are most of a document, and are not needed.
  json base = json::object();
  for (const auto& [key, value] : document.items()) {
    if (key != "snapshots") base[key] = value;
  }
  base = Completed(std::move(base));

  Updates updates;
  const int stored_version = base.at("format-version");
  const int version = wanted.options.Has(option::kFormatVersion)
                          ? static_cast<int>(wanted.options.Number(option::kFormatVersion))
                          : stored_version;
  if (version < stored_version)
    Fail(ErrorCode::kUnsupported,
         "The table has format version {}, which cannot be lowered. Copy it with CREATE TABLE ... AS.",
         stored_version);
  if (version > stored_version)
    updates.push_back({{"action", "upgrade-format-version"}, {"format-version", version}});
  AddColumnUpdates(base, version, wanted.fields, old_rows, updates);
  AddLayoutUpdates(base, version, wanted, updates);
  if (wanted.options.Has(option::kPartitionExpiry) &&
      std::ranges::none_of(wanted.partition_terms, &KeyTerm::is_plain_column)) {
    Fail(ErrorCode::kUnsupported,
         "Option '{}' needs a plain column among the partition fields, and the table has none. Leave it out, "
         "and DELETE the old rows.",
         option::kPartitionExpiry.key);
  }

  Options::Map properties = wanted.options.values();
  properties.erase(std::string(option::kType.key));
  properties.erase(std::string(option::kFormatVersion.key));
  if (!wanted.comment.empty()) properties.emplace(kCommentKey, wanted.comment);
  if (const json old = SchemaIn(base, base.at("current-schema-id")); !old.is_null()) {
    std::map<std::int32_t, Value> defaults;
    FollowColumns(ParseSchema(old, defaults), wanted.fields, properties);
  }
  AddPropertyUpdates(base, properties, updates);
  return updates;
}

}  // namespace lochan::iceberg
