#include "catalog/hive/projection.h"

#include "base/errors.h"
#include "base/text.h"
#include "catalog/hive/fields.h"
#include "catalog/hive/locations.h"
#include "options/option_list.h"

namespace lochan::hive {
namespace {

// The table's parameters by keys in lower case, since those of a projection hold the names of columns.
TextMap FoldedParameters(const Thrift& table) {
  TextMap folded;
  for (const auto& [key, value] : table[table_field::kParameters].map()) folded[Lower(key)] = value;
  return folded;
}

std::string KeyNameOf(const Thrift& column) { return Lower(column[column_field::kName].text()); }

}  // namespace

bool HasProjection(const Thrift& table) {
  return !table[table_field::kPartitionKeys].items().empty() &&
         EqualsIgnoreCase(table[table_field::kParameters].map()["projection.enabled"], "true");
}

void FollowProjection(const Thrift& table, Options& options) {
  TextMap parameters = FoldedParameters(table);
  options.Set(option::kManagedPartitions.key, "false");
  std::string with_keys;
  std::string values_only;
  for (const Thrift& column : table[table_field::kPartitionKeys].items()) {
    const std::string key = KeyNameOf(column);
    const std::string format = Format("projection.{}.format", key);
    if (parameters[format].contains('/'))
      Fail(ErrorCode::kUnsupported, "'{}' = {}, which makes several directories of one value", format,
           Excerpt(parameters[format]));
    with_keys += Format("/{0}=${{{0}}}", key);
    values_only += Format("/${{{}}}", key);
  }

  const std::string& pattern = parameters["storage.location.template"];
  if (pattern.empty()) return;
  const std::optional<std::string> path = PathOf(pattern);
  const std::string location =
      PathOf(table[table_field::kStorage][storage_field::kLocation].text()).value_or("");
  const std::string below = path && path->starts_with(location) ? Lower(path->substr(location.size())) : "";
  if (below != with_keys && below != values_only)
    Fail(ErrorCode::kUnsupported, "'storage.location.template' = {}", Excerpt(pattern));
  if (below == values_only) options.Set(option::kValueOnlyPaths.key, "true");
}

// lochan spells a number or a time in one way. It leaves text as it is.
void CheckProjectionFindsNewPartitions(const TableName& name, const Thrift& table) {
  if (!HasProjection(table)) return;
  TextMap parameters = FoldedParameters(table);
  for (const Thrift& column : table[table_field::kPartitionKeys].items()) {
    const std::string type = Lower(column[column_field::kType].text());
    if (type == "string" || type.contains("char")) continue;
    const std::string start = Format("projection.{}.", KeyNameOf(column));
    const std::string& format = parameters[start + "format"];
    const bool is_padded = ParseNumber<int>(parameters[start + "digits"]).value_or(1) > 1;
    const bool is_spelled_alike =
        format.empty() ||
        (type == "date" ? format == "yyyy-MM-dd" : type != "timestamp" && format.starts_with("yyyy"));
    if (!is_padded && is_spelled_alike) continue;
    Fail(
        ErrorCode::kUnsupported,
        "Athena would miss new partitions of {}, since '{}{}' spells their directories otherwise than lochan "
        "does. Make that key a string, or write the table with Athena.",
        name.ToString(), start, is_padded ? "digits" : "format");
  }
}

}  // namespace lochan::hive
