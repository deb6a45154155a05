#include "table/directory/kind.h"

#include "base/errors.h"
#include "base/text.h"
#include "table/directory/alter.h"
#include "table/directory/create.h"
#include "table/directory/read/system_tables.h"
#include "table/files/listing_rule.h"

namespace lochan {
namespace {

FileFate FateInDirectoryTable(const TableDefinition& table, std::string_view relative, std::int64_t size) {
  if (GoesWithData(relative)) return FileFate::kReusable;
  const Options& options = table.schema.options;
  const std::vector<std::string>& keys = table.schema.partition_keys;
  const std::vector<std::string_view> parts = Split(relative, '/');
  std::size_t start = 0;
  for (std::size_t level = 0; level < keys.size(); start += parts[level++].size() + 1) {
    const bool has_key =
        options.Is(option::kValueOnlyPaths, "true")
            ? !IsHiddenName(parts[level]) || parts[level] == options.Text(option::kDefaultPartitionName)
            : parts[level].contains('=') && UnescapePathName(Split(parts[level], '=')[0]) == keys[level];
    if (!has_key) return FileFate::kKept;
    // A file that is named like a partition's directory is a link to one.
    if (level + 1 == parts.size()) return parts[level].contains('=') ? FileFate::kReusable : FileFate::kKept;
  }
  const std::string format = options.Text(option::kFileFormat);
  const bool is_data =
      RoleOf(relative.substr(start), std::max<std::int64_t>(size, 1), format) == FileRole::kData &&
      IsNamedAsData(parts.back(), format, options.Text(option::kDataSuffixes));
  return is_data ? FileFate::kData : FileFate::kKept;
}

void RefuseHistory(const TableDefinition& table, const TableVersion& version) {
  if (version.is_current()) return;
  Fail(ErrorCode::kUnsupported, "{} has no branches and keeps no history. Leave out {}.",
       table.name.ToString(), version.branch ? "the branch" : "AS OF");
}

[[noreturn]] void RefuseColumnChange(std::string_view statement, std::string_view instead) {
  Fail(ErrorCode::kUnsupported, "A directory table has no {}, since its files hold their columns by name. {}",
       statement, instead);
}

class DirectoryTables final : public TableKind {
 public:
  DirectoryTables()
      : TableKind({.name = "directory",
                   .type = "format-table",
                   .a_table = "a directory table",
                   .tables = "directory tables",
                   .is_writable = true}) {}

  Result Create(const TableHost& host, const NewTable& request, Options options) const override {
    return CreateDirectoryTable(host, request, std::move(options));
  }

  void CreateAsDefined(const TableHost& host, TableDefinition table) const override {
    CreateDirectoryTableAsDefined(host, std::move(table));
  }

  TableSchema Define(const NewTable& request, std::vector<Field> columns, Options options,
                     const Context& context) const override {
    return DefineDirectoryTable(request, std::move(columns), std::move(options), context);
  }

  std::string FormatOf(const TableDefinition& table) const override {
    return table.schema.options.Text(option::kFileFormat);
  }

  bool HasAbortedCreation(const TableHost& host, const TableDefinition& table) const override {
    return OpenDirectory(host, table)->HasAbortedCreation();
  }

  std::shared_ptr<const Table> Open(TableDefinition table, const TableVersion& version,
                                    TableServices services) const override {
    RefuseHistory(table, version);
    return OpenDirectory(std::move(table), std::move(services));
  }

  std::shared_ptr<const Table> OpenSystemTable(const std::shared_ptr<const Table>& table,
                                               std::string_view name) const override {
    return lochan::OpenSystemTable(std::static_pointer_cast<const DirectoryTable>(table), name);
  }

  Result Alter(const TableHost& host, const TableDefinition& table, const std::optional<std::string>& branch,
               const SchemaChange& change) const override {
    RefuseHistory(table, {.branch = branch});
    return lochan::Alter(host, *OpenDirectory(host, table), change);
  }

  void RenameColumn(TableSchema& /*schema*/, const std::string& /*name*/,
                    const std::string& /*to*/) const override {
    RefuseColumnChange("RENAME COLUMN", "Copy the table with CREATE TABLE ... AS.");
  }

  void DropColumns(TableSchema& /*schema*/, const std::vector<std::string>& /*names*/,
                   bool /*if_exists*/) const override {
    RefuseColumnChange("DROP COLUMN", "Define another table over the same LOCATION without the column.");
  }

  FileFate FateOf(const TableDefinition& table, std::string_view relative, std::int64_t size) const override {
    return FateInDirectoryTable(table, relative, size);
  }

  void AwaitCommit(const TableHost& host, const TableDefinition& table) const override {
    OpenDirectory(host, table)->AwaitCommit();
  }
};

}  // namespace

const TableKind& DirectoryKind() {
  static const DirectoryTables kind;
  return kind;
}

}  // namespace lochan
