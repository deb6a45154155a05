#include "table/iceberg/maintain/existing_files.h"

#include <arrow/api.h>
#include <algorithm>
#include <mutex>

#include "base/errors.h"
#include "base/tasks/task_window.h"
#include "base/text.h"
#include "format/dialect.h"
#include "format/leaves.h"
#include "schema/value_text.h"
#include "schema/widen.h"
#include "storage/stores.h"
#include "table/iceberg/metadata/types.h"
#include "table/iceberg/read/open_file.h"
#include "table/iceberg/write/file_metrics.h"

namespace lochan::iceberg {
namespace {

[[noreturn]] void RefuseFile(const ExistingFile& file, std::string_view why) {
  Fail(ErrorCode::kUnsupported,
       "{} cannot be taken into an Iceberg table as it is: {}. Copy its rows instead, with INSERT or CREATE "
       "TABLE ... USING iceberg AS.",
       file.file.path, why);
}

// Whether Iceberg's readers take what a file has stored for the table's type.
bool IsReadAs(const DataType& stored, const DataType& wanted, bool is_orc, bool is_int96) {
  using enum TypeKind;
  if (stored.is_timestamp() && wanted.is_timestamp()) {
    const bool has_nanoseconds = stored.precision > 6 && !is_int96;
    return is_orc ? stored.kind == wanted.kind : has_nanoseconds == (wanted.precision > 6);
  }
  if (stored.kind == kDecimal && wanted.kind == kDecimal)
    return stored.scale == wanted.scale && stored.precision <= wanted.precision;
  if (stored.is_integer() && wanted.is_integer()) return wanted.kind == kBigInt || stored.kind != kBigInt;
  if (stored.is_bytes() || stored.is_text()) return wanted.is_bytes() || wanted.is_text();
  return stored.kind == wanted.kind || (stored.kind == kFloat && wanted.kind == kDouble);
}

void CheckTypes(const IcebergTable& table, const ExistingFile& file, const std::vector<Field>& in_file,
                const Dialect& dialect) {
  std::map<std::string, DataType> stored;
  for (const Field& leaf : LeavesOf(in_file)) stored[leaf.name] = leaf.type;
  for (const Field& leaf : LeavesOf(table.schema().fields)) {
    if (!stored.contains(leaf.name) || IsUnknown(stored[leaf.name])) continue;
    const std::string_view spelling = dialect.StoredAs(leaf.name);
    const bool is_foreign = std::ranges::any_of(Split("uint32 uint64 duration halffloat time64[ns]", ' '),
                                                [&](auto start) { return spelling.starts_with(start); });
    if (is_foreign || !IsReadAs(stored[leaf.name], leaf.type, file.format == "orc", spelling == "int96")) {
      RefuseFile(file, Format("its column '{}' is {}, which Iceberg does not read as {}", leaf.name,
                              is_foreign || spelling == "int96" ? std::string(spelling)
                                                                : stored[leaf.name].ToString(),
                              leaf.type.ToString()));
    }
  }
}

// A file with ids is read by them. One that the table has not given out yet would go to its next new column.
void CheckFieldIds(const ExistingFile& file, const NameMapping& in_file, const std::vector<Field>& fields) {
  for (const NameMapping& own : in_file.children) {
    const int found = FindField(fields, own.names[0]);
    if (own.id >= 0 && (found < 0 || fields[found].id != own.id))
      RefuseFile(file,
                 Format("its column '{}' has the field id {}, which the table does not have under that name",
                        own.names[0], own.id));
    if (found >= 0) CheckFieldIds(file, own, fields[found].type.children);
  }
}

// Iceberg's readers know nothing of a writer's old calendar, its time zone or its padding. If the footer says
// that those may matter, the columns are read with and without them.
void CheckMeansTheSame(const FileFormat& format, const InputFile& input, const ExistingFile& file,
                       const std::vector<Field>& declared) {
  ReadRequest request{.fields = declared};
  for (int i = 0; i < std::ssize(declared); ++i) {
    const auto may_differ = [](const Field& leaf) {
      return leaf.type.is_timestamp() || leaf.type.kind == TypeKind::kDate ||
             leaf.type.kind == TypeKind::kChar;
    };
    if (std::ranges::any_of(LeavesOf({declared[i]}), may_differ)) request.projection.push_back(i);
  }
  if (request.projection.empty() || !format.MayNeedWriterConventions(input, declared)) return;
  const std::unique_ptr<FileReader> plain =
      format.OpenReader(input, std::make_shared<const ReadRequest>(request), {});
  request.applies_writer_conventions = true;
  const std::unique_ptr<FileReader> meant =
      format.OpenReader(input, std::make_shared<const ReadRequest>(request), {});
  for (std::size_t piece = 0, pieces = plain->PieceSizes().size(); piece < pieces; ++piece) {
    const std::unique_ptr<RowSource> plain_rows = plain->Load(piece);
    const std::unique_ptr<RowSource> meant_rows = meant->Load(piece);
    while (const std::shared_ptr<arrow::RecordBatch> batch = plain_rows->Next()) {
      const std::shared_ptr<arrow::RecordBatch> other = meant_rows->Next();
      if (!other || !batch->Equals(*other, false, arrow::EqualOptions().nans_equal(true)))
        RefuseFile(file,
                   "some of its values depend on its writer's calendar, time zone or padding, and Iceberg "
                   "would read other ones");
    }
  }
}

// A directory's value for the column, or else what each row group's footer says.
std::vector<std::vector<Bounds>> ReadBounds(const IcebergTable& table, const FileFormat& format,
                                            const InputFile& input, const ExistingFile& file) {
  const std::vector<Field>& columns = table.schema().fields;
  std::vector<std::optional<Bounds>> fixed(columns.size(), Bounds());
  ReadRequest request{.fields = columns};
  request.on_columns = [&](const std::vector<FileColumn>& in_file) {
    for (const FileColumn& own : in_file) {
      if (const int column = FindField(columns, own.name); column >= 0) fixed[column].reset();
    }
  };
  std::vector<std::vector<Bounds>> groups;
  format.OpenReader(input, std::make_shared<const ReadRequest>(std::move(request)),
                    [&](const std::function<Bounds(int)>& bounds) {
                      std::vector<Bounds>& group = groups.emplace_back();
                      for (int i = 0; i < std::ssize(columns); ++i)
                        group.push_back(fixed[i] ? *fixed[i] : bounds(i));
                      return false;
                    });
  if (groups.empty()) groups.emplace_back(columns.size());

  for (const auto& [name, text] : file.keys) {
    const int column = FindField(columns, name);
    if (column < 0) continue;
    if (!std::ranges::contains(table.key_columns(), column)) {
      if (fixed[column])
        RefuseFile(
            file,
            Format("only its directory has the value of '{}', which is not a partition key of the table",
                   name));
      continue;
    }
    const std::optional<Value> value = text ? ParseValue(columns[column].type, *text) : Value();
    if (!value)
      RefuseFile(file, Format("its directory has {} for '{}', which is not a {}", Excerpt(*text), name,
                              columns[column].type.ToString()));
    for (std::vector<Bounds>& group : groups) {
      const Bounds& own = group[column];
      if (!IsNull(own.min) && !IsNull(own.max) && (own.min != *value || own.max != *value))
        RefuseFile(file, Format("it holds other values of '{}' than its directory says", name));
      group[column] = Bounds::Exactly(*value);
    }
  }
  return groups;
}

// A bucket can be told only from a single value, and any other transform from the two bounds.
Value PartitionValueOf(const IcebergTable& table, const PartitionField& field, const ExistingFile& file,
                       const std::vector<std::vector<Bounds>>& groups) {
  if (field.transform.kind == Transform::Kind::kVoid) return {};
  const std::vector<Field>& columns = table.schema().fields;
  const std::size_t column = std::ranges::find(columns, field.source_id, &Field::id) - columns.begin();
  PartitionSet found;
  bool is_known = column < columns.size();
  for (std::size_t i = 0; i < groups.size() && is_known; ++i) {
    const Bounds& bounds = groups[i][column];
    if (bounds.may_have_nulls) found.insert({Value()});
    if (!bounds.may_have_values) continue;
    is_known = !IsNull(bounds.min) && !IsNull(bounds.max) && !bounds.may_have_nan &&
               (field.transform.kind != Transform::Kind::kBucket || bounds.min == bounds.max);
    for (const Value* bound : {&bounds.min, &bounds.max}) {
      const std::optional<Value> value =
          is_known ? field.transform.Apply(field.source_type, *bound) : std::nullopt;
      is_known = value.has_value();
      if (value) found.insert({*value});
    }
  }
  if (!is_known || found.size() != 1)
    RefuseFile(file,
               Format("neither its directory nor its footer shows that all its rows have one value of '{}'",
                      field.name));
  return (*found.begin())[0];
}

// Gives each of the table's fields its own name, and the spelling that a file has for it. The name of a
// file's other column is kept without an id, so that no later column takes its values.
void ExtendMapping(NameMapping& mapping, const std::vector<Field>& fields, const std::vector<Field>& in_file,
                   const ExistingFile* file) {
  for (const Field& field : fields) {
    const int own = FindField(in_file, field.name);
    const std::string& name = own >= 0 ? in_file[own].name : field.name;
    const auto has_name = [&](const NameMapping& child) { return std::ranges::contains(child.names, name); };
    const auto other = std::ranges::find_if(mapping.children, has_name);
    const bool is_taken = other != mapping.children.end() && other->id != field.id;
    if (is_taken && own >= 0)
      RefuseFile(*file, Format("in the table's older files '{}' is another column: one that was dropped, "
                               "renamed or never the table's",
                               name));
    if (is_taken) continue;
    if (mapping.Find(field.id) == nullptr) mapping.children.push_back({.id = field.id});
    NameMapping& child = *std::ranges::find(mapping.children, field.id, &NameMapping::id);
    if (!has_name(child)) child.names.push_back(name);
    ExtendMapping(child, field.type.children, own >= 0 ? in_file[own].type.children : std::vector<Field>(),
                  file);
  }
  for (const Field& own : in_file) {
    const auto has_name = [&](const NameMapping& child) {
      return std::ranges::contains(child.names, own.name);
    };
    if (std::ranges::none_of(mapping.children, has_name)) mapping.children.push_back({{own.name}});
  }
}

nlohmann::json MappingAsJson(const NameMapping& mapping) {
  nlohmann::json nodes = nlohmann::json::array();
  for (const NameMapping& child : mapping.children) {
    nlohmann::json& node = nodes.emplace_back(nlohmann::json{{"names", child.names}});
    if (child.id >= 0) node["field-id"] = child.id;
    if (!child.children.empty()) node["fields"] = MappingAsJson(child);
  }
  return nodes;
}

}  // namespace

DescribedFiles DescribeFiles(const IcebergTable& table, const std::vector<ExistingFile>& files,
                             const std::vector<Field>& declared) {
  const std::vector<Field>& columns = table.schema().fields;
  const MetricsRules metrics(columns, table.options());
  NameMapping mapping = table.metadata().name_mapping ? *table.metadata().name_mapping : NameMapping();
  ExtendMapping(mapping, columns, {}, nullptr);
  std::mutex mutex;
  std::vector<Entry> entries(files.size());
  const auto describe = [&](const ExistingFile& file, Entry& entry) {
    if (file.format != "parquet" && file.format != "orc")
      RefuseFile(file, Format("it is a {} file, and not a Parquet or ORC file", file.format));
    const FileFormat& format = FormatNamed(file.format, file.file.path);
    InputFile input(table.storage(), file.file);
    input.PreloadTail();
    const std::vector<Field> in_file = format.ReadColumns(input).value();
    if (std::ranges::none_of(in_file, [&](const Field& own) { return FindField(columns, own.name) >= 0; }))
      RefuseFile(file, "it has none of the table's names for columns");
    CheckFieldIds(file, FieldIdsIn(input, file.format), columns);
    CheckTypes(table, file, in_file, format.ReadDialect(input, columns, {}));
    CheckMeansTheSame(format, input, file, declared);
    const std::vector<std::vector<Bounds>> groups = ReadBounds(table, format, input, file);
    const std::int64_t rows = format.CountRows(input).value();
    entry = {{{table.located().Record(file.file.path), table.metadata().default_spec_id, {}, kInherited}},
             {.format = file.format,
              .rows = rows,
              .size = file.file.size,
              .metrics = metrics.MetricsOf(rows, groups)}};
    if (rows == 0) return;
    for (const PartitionField& field : table.spec().fields)
      entry.indexed.file.partition.push_back(PartitionValueOf(table, field, file, groups));
    const std::scoped_lock lock(mutex);
    ExtendMapping(mapping, columns, in_file, &file);
  };
  ForEach(
      table.context(), RequestWidth(table.location()), files.size(),
      [&](std::size_t i) {
        try {
          describe(files[i], entries[i]);
        } catch (const std::exception&) {
          if (std::string_view(CurrentError().what()).starts_with(files[i].file.path)) throw;
          throw ReadError(files[i].file.path);
        }
      },
      "reading footers");
  std::erase_if(entries, [](const Entry& entry) { return entry.details.rows == 0; });
  return {std::move(entries), MappingAsJson(mapping).dump()};
}

}  // namespace lochan::iceberg
