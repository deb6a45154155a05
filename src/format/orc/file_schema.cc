// What an ORC footer says about the file's columns.

#include <arrow/api.h>

#include "base/errors.h"
#include "format/leaves.h"
#include "format/orc/orc_format.h"
#include "format/orc/orc_input.h"
#include "format/orc/orc_marks.h"
#include "format/orc/orc_to_arrow.h"
#include "format/stored_type.h"

namespace lochan {
namespace {

std::string SparkTypeOf(const orc::Type& type) {
  return type.hasAttributeKey(kSparkTypeKey) ? type.getAttributeValue(kSparkTypeKey) : "";
}

TypeKind KindOfNested(const orc::Type& type) {
  if (type.getKind() == orc::LIST) return TypeKind::kArray;
  if (type.getKind() == orc::MAP) return TypeKind::kMap;
  return TypeKind::kRow;
}

bool IsNested(const orc::Type& type) {
  return type.getKind() == orc::LIST || type.getKind() == orc::MAP || type.getKind() == orc::STRUCT;
}

DataType TypeOf(const orc::Type& stored, bool by_spark) {
  const auto child = [&](std::string name, std::uint64_t i) {
    return Field{std::move(name), TypeOf(*stored.getSubtype(i), by_spark)};
  };
  if (stored.getKind() == orc::LIST) return {.kind = TypeKind::kArray, .children = {child("element", 0)}};
  if (stored.getKind() == orc::MAP)
    return {.kind = TypeKind::kMap, .children = {child("key", 0), child("value", 1)}};
  if (stored.getKind() == orc::TIMESTAMP && by_spark) return {TypeKind::kTimestampLtz, 6};
  if (const std::string own = SparkTypeOf(stored);
      own == "timestamp_ntz" || own.starts_with("char(") || own.starts_with("varchar("))
    return ParseType(own);
  if (stored.getKind() != orc::STRUCT) return ParseType(stored.toString());
  DataType row{TypeKind::kRow};
  for (std::uint64_t i = 0; i < stored.getSubtypeCount(); ++i)
    row.children.push_back(child(stored.getFieldName(i), i));
  return row;
}

// Records in `dialect` how each leaf is stored. Where Spark's name for a type differs from ORC's, Spark's is
// used.
void AddSpellings(const orc::Type& stored, const DataType& declared, const std::string& path,
                  Dialect& dialect) {
  constexpr int kNamed = 2000;
  if (IsNested(stored)) {
    for (std::uint64_t i = 0; i < stored.getSubtypeCount() && declared.kind == KindOfNested(stored); ++i) {
      const std::string name = declared.kind == TypeKind::kRow ? stored.getFieldName(i) : "";
      const int found =
          declared.kind == TypeKind::kRow ? FindField(declared.children, name) : static_cast<int>(i);
      if (found >= 0)
        AddSpellings(*stored.getSubtype(i), declared.children[found].type,
                     PathOfChild(path, declared.kind, i, name), dialect);
    }
    return;
  }
  const std::string own = SparkTypeOf(stored);
  if (stored.getKind() == orc::TIMESTAMP && declared.is_timestamp()) {
    dialect.leaves[path] = {"timestamp", kNamed};
  } else if ((own == "timestamp_ntz" && (declared.is_timestamp() || declared.kind == TypeKind::kBigInt)) ||
             (own.starts_with("interval ") && declared.kind == TypeOf(stored, false).kind) ||
             (own.contains("char(") && declared.is_text())) {
    dialect.leaves[path] = {own, kNamed};
  } else if (stored.getKind() == orc::TIMESTAMP_INSTANT && declared.is_timestamp()) {
    dialect.leaves[path] = {"timestamp with local time zone", 1};
  } else if (stored.getKind() != orc::UNION && stored.getKind() != orc::TIMESTAMP &&
             !declared.is_timestamp()) {
    if (std::optional<Dialect::Stored> spelling =
            SpellingOf(*ParseType(stored.toString()).ToArrow(), declared))
      dialect.leaves[path] = std::move(*spelling);
  }
}

NameMapping IdsOf(const orc::Type& type, std::string name) {
  NameMapping node{{std::move(name)}, FieldIdOf(type)};
  for (std::uint64_t i = 0; i < type.getSubtypeCount(); ++i) {
    const char* role = type.getKind() == orc::LIST ? "element" : i == 0 ? "key" : "value";
    node.children.push_back(
        IdsOf(*type.getSubtype(i), type.getKind() == orc::STRUCT ? type.getFieldName(i) : role));
  }
  return node;
}

}  // namespace

NameMapping OrcFormat::ReadFieldIds(InputFile file) { return IdsOf(ReadOrcFooter(file)->getType(), ""); }

std::optional<std::vector<Field>> OrcFormat::ReadColumns(const InputFile& file) const {
  InputFile copy = file;
  const std::unique_ptr<orc::Reader> reader = ReadOrcFooter(copy);
  const orc::Type& root = reader->getType();
  if (root.getKind() != orc::STRUCT || root.getSubtypeCount() == 0 || root.getFieldName(0) == "_col0")
    Fail(ErrorCode::kCorrupt, "it does not name its columns");
  return TypeOf(root, reader->hasMetadataValue(kSparkOrcVersionKey)).children;
}

Dialect OrcFormat::ReadDialect(const InputFile& file, const std::vector<Field>& fields,
                               const std::vector<Field>& keys) const {
  InputFile copy = file;
  const std::unique_ptr<orc::Reader> reader = ReadOrcFooter(copy);
  const orc::Type& root = reader->getType();
  Dialect dialect;
  if (root.getKind() != orc::STRUCT || root.getSubtypeCount() == 0) return dialect;
  if (reader->hasMetadataValue(kSparkOrcVersionKey)) dialect.writer = Dialect::kSpark;
  if (root.getSubtype(0)->hasAttributeKey(kPaimonIdKey)) dialect.writer = Dialect::kPaimon;
  for (std::uint64_t i = 0; i < root.getSubtypeCount(); ++i) {
    const std::string& name = root.getFieldName(i);
    dialect.has_keys = dialect.has_keys || FindField(keys, name) >= 0;
    const int found =
        name == Format("_col{}", i) && i < fields.size() ? static_cast<int>(i) : FindField(fields, name);
    if (found >= 0)
      AddSpellings(*root.getSubtype(i), fields[found].type, PathOfColumn(fields[found].name), dialect);
  }
  const auto has_zone = [](const auto& leaf) { return leaf.second.name == "timestamp"; };
  if (reader->getNumberOfStripes() > 0 && std::ranges::any_of(dialect.leaves, has_zone)) {
    const std::string zone = reader->hasMetadataValue(kJvmZoneKey)
                                 ? reader->getMetadataValue(kJvmZoneKey)
                                 : reader->getStripe(0)->getWriterTimezone();
    dialect.zone = (zone.empty() ? TimeZone::Local() : TimeZone::Named(zone)).name();
  }
  return dialect;
}

}  // namespace lochan
