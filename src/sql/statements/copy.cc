#include <arrow/api.h>
#include <arrow/util/byte_size.h>

#include "base/arrow_status.h"
#include "base/errors.h"
#include "base/text.h"
#include "format/dialect.h"
#include "format/leaves.h"
#include "options/memory_shares.h"
#include "session/table_location.h"
#include "sql/statements/execute.h"
#include "table/partition_spec.h"
#include "table/results.h"
#include "table/scan/plan_rows.h"
#include "table/write/rolling_writer.h"

namespace lochan {
namespace {

struct Export {
  std::string path;
  Options options;
  bool overwrites = false;
};

// Readers of text files go by the suffix, so that decides the format and the compression unless the statement
// does.
Options OptionsForName(std::string name) {
  Options options;
  for (const auto& [suffix, codec] :
       {std::pair<std::string_view, const char*>(".gz", "gzip"), {".zst", "zstd"}}) {
    if (!name.ends_with(suffix)) continue;
    name.resize(name.size() - suffix.size());
    options.Set("file.compression", codec);
  }
  static const std::map<std::string_view, std::string_view> kFormats = {
      {"parquet", "parquet"}, {"orc", "orc"},    {"csv", "csv"},    {"tsv", "csv"},
      {"json", "json"},       {"jsonl", "json"}, {"ndjson", "json"}};
  const auto found = kFormats.find(Split(name, '.').back());
  if (found != kFormats.end()) options.Set(option::kFileFormat.key, found->second);
  if (name.ends_with(".tsv")) options.Set("csv.field-delimiter", "\t");
  return options;
}

// Readers go by the name, so it must not say something else than the file holds.
void CheckNameFits(const Options& by_name, const Export& wanted) {
  const std::string format = wanted.options.Text(option::kFileFormat);
  const std::string codec =
      wanted.options.Has(option::kCompression) ? wanted.options.Text(option::kCompression) : "none";
  const bool is_text = format == "csv" || format == "json";
  const std::string name = Lower(wanted.path);
  const bool names_other_codec =
      std::ranges::any_of(std::array{".bz2", ".xz", ".zip", ".lz4", ".snappy"},
                          [&](const char* suffix) { return name.ends_with(suffix); });
  if (names_other_codec ||
      (by_name.Has(option::kCompression) && (!is_text || by_name.Text(option::kCompression) != codec))) {
    Fail(ErrorCode::kInvalidArgument,
         "The name {} does not fit its compression. End CSV or JSON in .gz or .zst; Parquet and ORC compress "
         "inside the file.",
         Excerpt(FileNameOf(wanted.path)));
  }
}

// In text, an instant gets its `Z`, so that no reader takes it for local time.
std::shared_ptr<const FileFormat> FormatFor(Options options, const std::vector<Field>& fields) {
  if (options.Is(option::kFileFormat, "csv") || options.Is(option::kFileFormat, "json")) {
    Dialect dialect;
    for (const Field& leaf : LeavesOf(fields)) {
      if (leaf.type.kind == TypeKind::kTimestampLtz) dialect.leaves[leaf.name] = {"iso-offset"};
    }
    if (!dialect.leaves.empty()) options.Set(option::kDialect.key, dialect.ToText());
  }
  return FileFormat::From(options);
}

// Its null would be an empty line, which readers skip.
std::unique_ptr<RowSource> RefusingNullLines(std::shared_ptr<RowSource> rows) {
  return RowsFrom([rows = std::move(rows)] {
    std::shared_ptr<arrow::RecordBatch> batch = rows->Next();
    if (batch && batch->column(0)->null_count() > 0) {
      Fail(ErrorCode::kInvalidArgument,
           "In a CSV file of one column, a null would be an empty line, which readers skip. Add (NULL "
           "'text'), or choose another format.");
    }
    return batch;
  });
}

Export ExportOf(const statement::Copy& copy) {
  RefuseUnfilledVariable("COPY's file", copy.file);
  Export wanted{NormalizeLocation(copy.file)};
  const Options by_name = OptionsForName(Lower(FileNameOf(wanted.path)));
  Options& options = wanted.options = by_name;
  Options csv;
  static const std::map<std::string_view, std::string_view> kCsvKeys = {
      {"header", "csv.include-header"}, {"delimiter", "csv.field-delimiter"}, {"null", "csv.null-literal"}};
  for (const auto& [key, value] : copy.options) {
    if (key == "format" || key == "compression") {
      options.Set("file." + key, value);
    } else if (key == "overwrite") {
      wanted.overwrites = Options(Options::Map{{key, value}}).Flag({key, OptionType::kBoolean});
    } else if (kCsvKeys.contains(key)) {
      csv.Set(kCsvKeys.at(key), value);
    } else {
      Fail(ErrorCode::kUnsupported,
           "COPY has no option {}. It has FORMAT, COMPRESSION, OVERWRITE, HEADER, DELIMITER and NULL.",
           Excerpt(Upper(key)));
    }
  }
  if (!options.Has(option::kFileFormat))
    Fail(
        ErrorCode::kInvalidArgument,
        "The name {} does not tell its format. End it in .parquet, .orc, .csv or .json, or add (FORMAT csv).",
        Excerpt(copy.file));
  if (options.Is(option::kFileFormat, "csv")) {
    options.Set("csv.include-header", "true");
    options.Set("csv.escape-character", "\"");
    for (const auto& [key, value] : csv.values()) options.Set(key, value);
  } else if (!csv.values().empty()) {
    Fail(ErrorCode::kInvalidArgument, "HEADER, DELIMITER and NULL are for CSV. Leave them out.");
  }
  CheckNameFits(by_name, wanted);
  return wanted;
}

// A table would take the file for its own: as rows, or as an orphan to delete.
void CheckIsOutsideTables(const Session& session, const std::string& path) {
  std::vector<std::string> names = {""};
  for (const CatalogAddress& attached : session.attachments()) names.push_back(attached.name);
  for (const std::string& name : names) {
    const AttachedCatalog& home = session.CatalogOf({.catalog = name});
    if (!home.has_catalog()) continue;
    if (home.has_warehouse()) CheckIsNotCatalogs(home, path);
    for (const TableDefinition& table : home.catalog().AllTables()) {
      if (IsWithin(path, table.location))
        Fail(ErrorCode::kInvalidArgument,
             "{} is inside the table {}. Choose another directory, or use INSERT.", path,
             table.name.ToString());
    }
  }
}

std::unique_ptr<RunningQuery> StartExportQuery(Session& session, const statement::Copy& copy) {
  if (const auto* query = std::get_if<QueryText>(&copy.source)) return session.Query(*query);
  const auto& table = std::get<TableReference>(copy.source);
  const std::string sql =
      Format("FROM {}{}", table.database.empty() ? "" : DoubleQuoted(table.written_database) + ".",
             DoubleQuoted(table.table.contains('$') ? table.table : table.written_table));
  return session.Query({sql, 0, sql.size()});
}

// Returns how many rows there were.
std::int64_t EncodeAll(const Session& session, RowSource& rows, const FileFormat& format,
                       FileWriter& writer) {
  std::int64_t count = 0;
  Grouper groups(
      std::min(format.block_size(), MemoryShares(session.settings()).read_ahead),
      [&](const std::vector<RowRange>& group, std::int64_t /*bytes*/) { writer.Write(Gather(group)); });
  while (const std::shared_ptr<arrow::RecordBatch> batch = rows.Next()) {
    session.context().ThrowIfCancelled();
    groups.Add(AllRowsOf(batch), Unwrap(arrow::util::ReferencedBufferSize(*batch)));
    session.context().Progress("rows exported", count += batch->num_rows(), 0);
  }
  groups.Flush();
  writer.Close();
  return count;
}

}  // namespace

Result Execute(Session& session, const statement::Copy& copy) {
  const Export wanted = ExportOf(copy);
  Storage& storage = *session.storage();
  CheckIsOutsideTables(session, wanted.path);
  if (!wanted.overwrites && storage.Stat(wanted.path))
    Fail(ErrorCode::kAlreadyExists, "{} exists already. Choose another name, or add (OVERWRITE).",
         wanted.path);

  const std::unique_ptr<RunningQuery> query = StartExportQuery(session, copy);
  std::vector<Field> fields;
  for (const auto& field : query->schema()->fields())
    fields.push_back({field->name(), FromArrow(*field->type())});
  CheckDistinctNames(fields);
  const std::shared_ptr<const FileFormat> format = FormatFor(wanted.options, fields);
  format->CheckFields(fields);
  if (session.dry_run()) return DryRunResult("write " + wanted.path);

  const std::unique_ptr<StagedOutput> output = storage.Stage(wanted.path, std::string(ParentOf(wanted.path)));
  std::unique_ptr<RowSource> rows = query->RowsAs(fields);
  if (format->name() == "csv" && fields.size() == 1 && wanted.options.Text(option::kCsvNullLiteral).empty())
    rows = RefusingNullLines(std::move(rows));
  const std::int64_t count = EncodeAll(session, *rows, *format, *format->NewWriter(*output, fields));
  const StagedFile staged = output->Finish();
  try {
    if (wanted.overwrites) {
      storage.PublishOver(staged);
    } else {
      storage.Publish(staged);
    }
  } catch (const Error&) {
    storage.Discard(staged);
    throw;
  }
  return {.note =
              Format("Wrote {} ({}) to {}.", Counted(count, "row"), FormatBytes(staged.size), wanted.path)};
}

}  // namespace lochan
