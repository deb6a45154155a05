#include "table/kind.h"

#include "base/errors.h"
#include "base/text.h"
#include "options/option_list.h"
#include "schema/value_text.h"
#include "table/lifecycle/new_schema.h"

namespace lochan {
namespace {

[[noreturn]] void RefuseProcedureOf(const TableKind& kind, std::string_view procedure) {
  Fail(ErrorCode::kUnsupported, "sys.{} is not for {}.", procedure, kind.traits().tables);
}

}  // namespace

std::optional<std::string> ProcedureCall::Argument(std::string_view name) const {
  const auto found = arguments.find(name);
  return found != arguments.end() ? std::optional(found->second) : std::nullopt;
}

std::string ProcedureCall::Required(std::string_view name) const {
  if (std::optional<std::string> value = Argument(name)) return std::move(*value);
  Fail(ErrorCode::kInvalidArgument, "sys.{} needs the argument {}. Write {} => '...'.", procedure, name,
       name);
}

std::optional<std::int64_t> ProcedureCall::Count(std::string_view name) const {
  return Argument(name).transform([&](const std::string& text) {
    if (const std::optional<std::int64_t> number = ParseNumber<std::int64_t>(text); number > 0)
      return *number;
    Fail(ErrorCode::kInvalidArgument, "The argument {} cannot be {}. It takes a whole number of at least 1.",
         name, Excerpt(text));
  });
}

void ProcedureCall::Refuse(std::initializer_list<std::string_view> names, const TableKind& kind) const {
  for (const std::string_view name : names) {
    if (arguments.contains(name))
      Fail(ErrorCode::kUnsupported, "For {}, sys.{} has no {}. Leave it out.", kind.traits().a_table,
           procedure, name);
  }
}

bool ProcedureCall::Flag(std::string_view name) const {
  const std::string text = Lower(Argument(name).value_or("false"));
  if (text != "true" && text != "false")
    Fail(ErrorCode::kInvalidArgument, "The argument {} cannot be {}. It takes true or false.", name,
         Excerpt(text));
  return text == "true";
}

void TableKind::SetProperty(Options& options, std::string_view key, std::string_view value) const {
  CheckTableProperty(key);
  if (IsIcebergOption(FindOption(key)))
    Fail(ErrorCode::kInvalidArgument,
         "Option '{}' is for Iceberg tables. Leave it out, or write USING iceberg.", key);
  options.Set(key, value);
}

Field TableKind::NewColumn(const TableSchema& schema, Field column) const {
  CheckPlainColumn(schema, column);
  return column;
}

void TableKind::AddColumn(TableSchema& schema, const Field& column) const { AppendColumn(schema, column); }

Result TableKind::Migrate(const TableHost& /*host*/, const WritableTable& /*source*/,
                          const Properties& /*properties*/) const {
  Fail(ErrorCode::kUnsupported, "A table cannot become {} in place. Copy it with CREATE TABLE ... AS.",
       traits_.a_table);
}

Result TableKind::Call(const WritableTable& /*table*/, const ProcedureCall& call) const {
  RefuseProcedureOf(*this, call.procedure);
}

WriteSummary TableKind::AddFiles(const WritableTable& /*table*/,
                                 const std::vector<ExistingFile>& /*files*/) const {
  RefuseProcedureOf(*this, "add_files");
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): a kind that overrides it keeps the table.
Result TableKind::TakeOver(const TableHost& /*host*/, TableDefinition /*table*/,
                           const std::string& /*metadata_file*/,
                           const std::optional<TableDefinition>& /*before*/) const {
  RefuseProcedureOf(*this, "register_table");
}

void RequireWritable(const TableDefinition& table) {
  if (const std::string why = table.kind().WhyReadOnly(table); !why.empty())
    throw Error(ErrorCode::kUnsupported, why);
}

void RequireEvolution(const TableKind& kind, std::string_view what, std::string_view instead) {
  if (!kind.traits().evolves_in_place)
    Fail(ErrorCode::kUnsupported, "lochan does not support {} in {}, but only USING iceberg. {}", what,
         kind.traits().a_table, instead);
}

void RequireFieldIds(const TableKind& kind, std::string_view what, std::string_view instead) {
  if (!kind.traits().has_snapshots)
    Fail(ErrorCode::kUnsupported, "lochan does not support {} in {}, but only USING paimon or iceberg. {}",
         what, kind.traits().a_table, instead);
}

std::vector<ExistingFile> ExistingFilesOf(const WritableTable& table) {
  const std::vector<Field>& keys = table.names().keys();
  const std::unique_ptr<ScanPlan> plan = table.Plan({.is_validated = false});
  std::vector<ExistingFile> files;
  for (std::size_t i = 0; i < plan->file_count(); ++i) {
    ExistingFile& file = files.emplace_back(plan->file(i), table.options().Text(option::kFileFormat));
    const Partition values = plan->partition_of(i);
    for (std::size_t level = 0; level < keys.size(); ++level) {
      std::optional<std::string>& text = file.keys[keys[level].name];
      if (!IsNull(values[level])) text = FormatValue(keys[level].type, values[level], Spelling::kIso);
    }
  }
  return files;
}

std::shared_ptr<const WritableTable> OpenWritable(const TableDefinition& table, TableServices services,
                                                  const std::optional<std::string>& branch) {
  RequireWritable(table);
  return AsWritable(table.kind().Open(table, {.branch = branch}, std::move(services)));
}

void FailChangedMeanwhile(const TableDefinition& table) {
  Fail(ErrorCode::kAlreadyExists, "Another job changed {} at the same time. Run the statement again.",
       table.name.ToString());
}

}  // namespace lochan
