#include "catalog/filesystem/filesystem_catalog.h"

#include <algorithm>

#include "base/errors.h"
#include "base/text.h"
#include "catalog/filesystem/definition_files.h"
#include "catalog/paimon_layout.h"
#include "catalog/stored_definition.h"
#include "catalog/stored_names.h"
#include "catalog/view_files.h"
#include "options/catalog_options.h"
#include "storage/bulk.h"
#include "storage/stores.h"
#include "table/job/job.h"

namespace lochan {
namespace {

constexpr std::string_view kSuffix = ".json";

class FilesystemCatalog final : public Catalog {
 public:
  FilesystemCatalog(std::string warehouse, std::shared_ptr<Storage> storage, const Context& context)
      : warehouse_(std::move(warehouse)),
        storage_(std::move(storage)),
        context_(context),
        definitions_(warehouse_, storage_, context),
        views_(warehouse_, storage_) {}

  ViewStore& views() override { return views_; }

  std::vector<std::string> ListDatabases() override {
    std::vector<std::string> names = DatabaseDirectories();
    std::vector<std::string> defined = NamesIn(Path("databases/"));
    defined.emplace_back(kDefaultDatabase);
    const std::vector<std::string> folded = FoldNames(names);
    std::ranges::copy_if(defined, std::back_inserter(names),
                         [&](const std::string& name) { return !std::ranges::binary_search(folded, name); });
    return FoldNames(names);
  }

  std::optional<Database> FindDatabase(const std::string& name) override {
    if (name == kDefaultDatabase) return Database{name};
    if (const std::optional<std::string> text = storage_->ReadAll(PathOf(name)))
      return ParseDatabase(*text, name);
    return FindSpelling(name, DatabaseDirectories()).transform([](const std::string& stored) {
      return Database{stored};
    });
  }

  bool CreateDatabase(const Database& database) override {
    return database.name != kDefaultDatabase && !FindSpelling(database.name, DatabaseDirectories()) &&
           storage_->Create(PathOf(database.name), SerializeDatabase(database));
  }

  void DropDatabase(const std::string& name) override {
    storage_->Delete(PathOf(name));
    const std::optional<std::string> stored = FindSpelling(name, DatabaseDirectories());
    if (!stored) return;
    const std::string directory = DatabaseLocation(warehouse_, *stored);
    storage_->RemoveDirectory(directory, Storage::Removal::kIfEmpty);
    if (std::ranges::contains(DatabaseDirectories(), *stored)) {
      context_.Warn(
          Format("Database {} stays listed, because {} holds files of no table. Move or delete them.", name,
                 directory));
    }
  }

  std::vector<std::string> ListTables(const std::string& database) override {
    const std::vector<std::string> defined = definitions_.Names(database);
    std::vector<std::string> names = defined;
    if (const std::optional<std::string> stored = FindSpelling(database, DatabaseDirectories())) {
      for (const std::string& table : DirectoriesIn(DatabaseLocation(warehouse_, *stored), "")) {
        if (!std::ranges::binary_search(defined, table) && HasSchema({*stored, table}))
          names.push_back(table);
      }
    }
    return FoldNames(names);
  }

  std::optional<TableDefinition> FindTable(const TableName& name) override {
    if (std::optional<TableDefinition> table = definitions_.Find(name)) return table;
    if (HasSchema(name)) return PlainPaimonTable(warehouse_, name);
    const std::optional<std::string> database = FindSpelling(name.database, DatabaseDirectories());
    if (!database) return std::nullopt;
    std::vector<std::string> tables = DirectoriesIn(DatabaseLocation(warehouse_, *database), "");
    std::erase_if(tables, [&](const std::string& table) {
      const TableName other{*database, table};
      return other == name || !EqualsIgnoreCase(table, name.table) || !HasSchema(other);
    });
    return FindSpelling(name.table, tables).transform([&](const std::string& table) {
      return PlainPaimonTable(warehouse_, {*database, table});
    });
  }

  bool CreateTable(const TableDefinition& table) override {
    if (views_.Find(table.name)) return false;
    if (IsPlainPaimonTable(warehouse_, table)) return !definitions_.Find(table.name);
    // A Paimon table may adopt the directory of its own name.
    const bool adopts = IsPaimonInUsualPlace(warehouse_, table);
    return (adopts || !HasSchema(table.name)) && definitions_.Create(table);
  }

  bool ReplaceTable(const TableDefinition& before, const TableDefinition& after) override {
    if (IsPlainPaimonTable(warehouse_, before)) RefuseToReplace(before);
    return (before.name == after.name || !HasSchema(after.name)) && definitions_.Replace(before, after);
  }

  bool DropTable(const TableDefinition& table) override {
    if (!IsPlainPaimonTable(warehouse_, table)) return definitions_.Drop(table);
    const std::string first_schema = table.location + "/schema/schema-0";
    if (definitions_.Find(table.name)) return false;
    const bool exists = storage_->Stat(first_schema) || !SchemaIds(table.location).empty();
    storage_->Delete(first_schema);
    return exists;
  }

 private:
  std::string Path(const std::string& relative) const { return JoinPath(warehouse_, "_lochan/" + relative); }
  std::string PathOf(const std::string& database) const {
    return Path("databases/" + database).append(kSuffix);
  }

  std::vector<std::string> NamesIn(const std::string& prefix) const {
    std::vector<std::string> names;
    for (const FileInfo& file : ListAll(*storage_, {.prefix = prefix}).files) {
      const std::string_view name = FileNameOf(file.path);
      if (name.ends_with(kSuffix) && !IsHiddenName(name))
        names.emplace_back(name.substr(0, name.size() - kSuffix.size()));
    }
    std::ranges::sort(names);
    return names;
  }

  // The subdirectories of `parent` that end with `suffix`, without that suffix. Names that are not valid for
  // a database or table are left out.
  std::vector<std::string> DirectoriesIn(const std::string& parent, std::string_view suffix) const {
    std::vector<std::string> names;
    for (std::string_view path :
         ListAll(*storage_, {.prefix = parent.ends_with('/') ? parent : parent + "/"}).directories) {
      if (path.ends_with('/')) path.remove_suffix(1);
      if (!path.ends_with(suffix)) continue;
      const std::string_view name = FileNameOf(path.substr(0, path.size() - suffix.size()));
      if (IsValidName(name)) names.emplace_back(name);
    }
    return names;
  }

  std::vector<std::string> DatabaseDirectories() const { return DirectoriesIn(warehouse_, ".db"); }

  bool HasSchema(const TableName& name) const {
    const std::string directory = PlainPaimonTable(warehouse_, name).location;
    // On local disk, listing below a file is an error.
    if (AbilitiesOf(directory).has_directories &&
        (storage_->Stat(std::string(ParentOf(directory))) || storage_->Stat(directory) ||
         storage_->Stat(directory + "/schema")))
      return false;
    const std::vector<std::uint64_t> ids = SchemaIds(directory);
    // A drop claims the directory and deletes schema-0 first. So without schema-0, the table exists only if
    // the directory has no claim.
    return std::ranges::contains(ids, 0) ||
           (!ids.empty() && storage_->List({.prefix = ClaimsPrefix(directory)}).files.empty());
  }

  std::vector<std::uint64_t> SchemaIds(const std::string& directory) const {
    const std::string prefix = directory + "/schema/schema-";
    std::vector<std::uint64_t> ids;
    for (const FileInfo& file : ListAll(*storage_, {.prefix = prefix}).files) {
      if (const auto id = ParseNumber<std::uint64_t>(std::string_view(file.path).substr(prefix.size())))
        ids.push_back(*id);
    }
    return ids;
  }

  std::string warehouse_;
  std::shared_ptr<Storage> storage_;
  Context context_;
  DefinitionFiles definitions_;
  ViewFiles views_;
};

}  // namespace

std::unique_ptr<Catalog> MakeFilesystemCatalog(std::string warehouse, const Options& options,
                                               std::shared_ptr<Storage> storage, const Context& context) {
  for (const OptionInfo* option : option::kLockOptions) {
    if (!options.Has(*option)) continue;
    Fail(ErrorCode::kInvalidArgument,
         "Option '{}' is for SQL catalogs: the filesystem catalog has no lock. Leave it out, or give "
         "--catalog a database.",
         option->key);
  }
  return std::make_unique<FilesystemCatalog>(std::move(warehouse), std::move(storage), context);
}

}  // namespace lochan
