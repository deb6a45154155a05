#include "catalog/hive/partition_spelling.h"

#include "base/errors.h"
#include "base/text.h"
#include "catalog/hive/file_layout.h"
#include "catalog/hive/table_entry.h"
#include "schema/value_text.h"

namespace lochan::hive {
namespace {

PartitionSpelling::Values RawValuesOf(std::string_view name) {
  PartitionSpelling::Values values;
  for (const std::string_view segment : Split(name, '/'))
    values.push_back(UnescapePathName(segment.substr(segment.find('=') + 1)));
  return values;
}

// Unlike Paimon, Hive leaves a closing brace alone.
std::string HiveEscaped(std::string_view text) {
  std::vector<std::string> parts;
  for (const std::string_view part : Split(text, '}')) parts.push_back(EscapePathName(part));
  return Join(parts, "}");
}

}  // namespace

PartitionSpelling::PartitionSpelling(const TableDefinition& table)
    : location_(table.location),
      schema_(table.schema),
      names_(schema_),
      keeps_names_(RegistersDirectoryNames(table)) {}

PartitionSpelling::Values PartitionSpelling::ValuesOf(std::string_view name) const {
  Values values = RawValuesOf(name);
  const std::string path = names_.PathOfName(name);
  const std::vector<std::string_view> segments = Split(path, '/');
  for (std::size_t level = 0; !keeps_names_ && level < std::min(values.size(), names_.depth()); ++level) {
    const std::optional<Value> value = names_.ParseSegment(level, segments[level]);
    const DataType& type = names_.keys()[level].type;
    if (value == Value("")) {
      Fail(ErrorCode::kUnsupported,
           "The directory {} has empty text for a key, which a Hive metastore takes for null. Rename it.",
           Excerpt(name));
    }
    if (value && IsNull(*value)) {
      values[level] = kNullPartition;
    } else if (value && type.kind == TypeKind::kDate) {
      values[level] = FormatValue(type, *value);
    }
  }
  return values;
}

std::set<PartitionSpelling::Values> PartitionSpelling::PossibleValuesOf(std::string_view name) const {
  return {ValuesOf(name), RawValuesOf(name)};
}

std::string PartitionSpelling::HiveName(const Values& values) const {
  std::vector<std::string> segments;
  for (std::size_t level = 0; level < values.size(); ++level)
    segments.push_back(
        Format("{}={}", HiveEscaped(Lower(schema_.partition_keys.at(level))), HiveEscaped(values[level])));
  return Join(segments, "/");
}

std::optional<std::string> PartitionSpelling::NameOfDirectory(const Values& values,
                                                              const std::string& path) const {
  if (path == location_ || !IsWithin(path, location_)) return std::nullopt;
  const std::string_view relative = std::string_view(path).substr(location_.size() + 1);
  if (Split(relative, '/').size() != names_.depth()) return std::nullopt;
  std::string name = names_.NameOfPath(relative);
  try {
    names_.ParseName(name);
  } catch (const Error&) {
    return std::nullopt;
  }
  return PossibleValuesOf(name).contains(values) ? std::optional(std::move(name)) : std::nullopt;
}

RegisteredPartition PartitionSpelling::Locate(const Values& values, const std::string& path) const {
  if (std::optional<std::string> name = NameOfDirectory(values, path)) return {std::move(*name)};
  std::vector<std::string> segments;
  for (std::size_t level = 0; level < values.size(); ++level) {
    const Field& key = names_.keys().at(level);
    std::string text =
        values[level] == kNullPartition ? schema_.options.Text(option::kDefaultPartitionName) : values[level];
    if (key.type.kind == TypeKind::kDate && text.size() == 10 &&
        schema_.options.Flag(option::kLegacyPartitionNames)) {
      if (const std::optional<Value> date = ParseValue(key.type, text))
        text = FormatValue(key.type, *date, Spelling::kLegacy);
    }
    segments.push_back(Format("{}={}", EscapePathName(key.name), EscapePathName(text)));
  }
  RegisteredPartition partition{Join(segments, "/")};
  if (PathOf(partition) != path) partition.location = path;
  return partition;
}

std::string PartitionSpelling::PathOf(const RegisteredPartition& partition) const {
  return partition.location.empty() ? JoinPath(location_, names_.PathOfName(partition.name))
                                    : partition.location;
}

}  // namespace lochan::hive
