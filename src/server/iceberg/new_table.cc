#include "server/iceberg/new_table.h"

#include <map>

#include "base/clock.h"
#include "base/random.h"
#include "base/text.h"
#include "catalog/rest/json_client.h"
#include "options/iceberg_options.h"
#include "server/iceberg/validate.h"
#include "table/iceberg/metadata/metadata.h"
#include "table/iceberg/metadata/updates.h"

namespace lochan::iceberg_server {

nlohmann::json NewTableMetadata(const nlohmann::json& request, const std::string& location) {
  using nlohmann::json;
  json schema = request.at("schema");
  CheckSchema(schema);
  schema.update({{"type", "struct"}, {"schema-id", 0}});
  std::map<int, int> new_ids;
  iceberg::ForEachFieldId(schema, [&](json& id) {
    const int next = static_cast<int>(new_ids.size()) + 1;
    new_ids.emplace(id, next);
    id = next;
  });
  const auto renumber = [&](json& id) {
    if (!new_ids.contains(id))
      Fail(ErrorCode::kInvalidArgument, "The request names field {}, which its schema lacks. Mend it.",
           id.dump());
    id = new_ids[id];
  };
  if (schema.contains("identifier-field-ids"))
    std::ranges::for_each(schema["identifier-field-ids"], renumber);
  const auto fields_of = [&](const char* key) {
    json fields = rest::Member(rest::Member(request, key, json::object()), "fields", json::array());
    for (json& field : fields) {
      renumber(field.at("source-id"));
      field.erase("field-id");
    }
    return fields;
  };

  Options::Map properties = rest::TextMap(request, "properties");
  // Java stores this in new tables too, since for a table without it the default is still gzip.
  properties.emplace(option::kParquetCodec.key, option::kParquetCodec.default_value);
  const auto given = properties.extract(std::string(option::kFormatVersion.key));
  const int version =
      ParseNumber<int>(given ? given.mapped() : option::kFormatVersion.default_value).value_or(0);

  const iceberg::Updates updates = {
      {{"action", "upgrade-format-version"}, {"format-version", version}},
      {{"action", "add-schema"}, {"schema", schema}},
      {{"action", "set-current-schema"}, {"schema-id", -1}},
      {{"action", "add-spec"}, {"spec", {{"fields", fields_of("partition-spec")}}}},
      {{"action", "set-default-spec"}, {"spec-id", -1}},
      {{"action", "add-sort-order"}, {"sort-order", {{"fields", fields_of("write-order")}}}},
      {{"action", "set-default-sort-order"}, {"sort-order-id", -1}},
      {{"action", "set-properties"}, {"updates", properties}}};
  std::ranges::for_each(updates, CheckUpdate);
  json document = iceberg::Updated(iceberg::EmptyDocument(1, RandomUuid(), location), updates, NowMillis());
  CheckDefinition(document);
  return document;
}

}  // namespace lochan::iceberg_server
