#include "table/directory/kind.h"

#include "base/errors.h"
#include "base/text.h"
#include "storage/stores.h"
#include "table/directory/alter.h"
#include "table/directory/create.h"
#include "table/directory/history/expiry.h"
#include "table/directory/read/system_tables.h"
#include "table/files/listing_rule.h"
#include "table/files/shared_files.h"
#include "table/lifecycle/new_schema.h"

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

class DirectoryTables final : public TableKind {
 public:
  DirectoryTables()
      : TableKind({.name = "directory",
                   .type = "format-table",
                   .a_table = "a directory table",
                   .tables = "directory tables"}) {}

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
    std::shared_ptr<const DirectoryTable> opened = OpenDirectory(std::move(table), std::move(services));
    if (version.is_current()) return opened;
    return opened->PastAt(opened->ResolveVersion(version)).rows;
  }

  std::shared_ptr<const Table> OpenSystemTable(const std::shared_ptr<const Table>& table,
                                               std::string_view name) const override {
    if (table->writable() == nullptr)
      Fail(ErrorCode::kUnsupported, "A directory table's ${} has no past versions. Leave out AS OF.", name);
    return lochan::OpenSystemTable(std::static_pointer_cast<const DirectoryTable>(table), name);
  }

  Result Alter(const TableHost& host, const TableDefinition& table, const std::optional<std::string>& branch,
               const SchemaChange& change) const override {
    const std::shared_ptr<const DirectoryTable> opened = OpenDirectory(host, table);
    if (branch) opened->ResolveVersion({.branch = branch});  // It refuses a branch.
    return lochan::Alter(host, *opened, change);
  }

  void RenameColumn(TableSchema& schema, const std::string& name, const std::string& to) const override {
    RequireChangeableColumn(schema, name, "renamed").name = to;
  }

  void DropColumn(TableSchema& schema, const std::string& name) const override {
    const std::string dropped = RequireChangeableColumn(schema, name, "dropped").name;
    std::erase_if(schema.fields, [&](const Field& field) { return field.name == dropped; });
  }

  void WidenColumn(TableSchema& schema, const std::string& name, const DataType& type) const override {
    Widen(RequireChangeableColumn(schema, name, "given another type"), type, schema);
  }

  WriteSummary Replace(const TableHost& host, const WritableTable& table, const TableSchema& schema,
                       RowSource& rows) const override {
    return lochan::Replace(host, static_cast<const DirectoryTable&>(table), schema, rows);
  }

  // Only on local disk are files kept outside the table's directory: in those of its partitions' custom
  // locations.
  void DeleteHistory(const TableHost& host, const TableDefinition& table) const override {
    if (table.external ||
        (table.schema.options.Flag(option::kManagedPartitions) && !AbilitiesOf(table.location).is_remote))
      lochan::DeleteHistory(*OpenDirectory(host, table));
  }

  bool KeepsFilesWhenDropped(const TableHost& /*host*/, const TableDefinition& table) const override {
    return !TablesSharingFilesOf(table).empty();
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
