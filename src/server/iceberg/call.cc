#include "server/iceberg/call.h"

#include <algorithm>

#include "base/format.h"
#include "base/text.h"
#include "catalog/stored_names.h"

namespace lochan::iceberg_server {

std::string DatabaseOf(const std::vector<std::string>& levels) {
  std::string database = Join(levels, ".");
  return std::ranges::all_of(levels, IsValidName) && IsValidDatabaseName(database) ? database : "";
}

std::string DatabaseInUrl(std::string_view joined) {
  return DatabaseOf(std::ranges::to<std::vector<std::string>>(Split(joined, '\x1F')));
}

std::vector<std::string> LevelsOf(std::string_view database) {
  return std::ranges::to<std::vector<std::string>>(Split(database, '.'));
}

TableName NameIn(const json& identifier) {
  return {DatabaseOf(identifier.at("namespace")), identifier.at("name")};
}

const char* NounOf(Type type) { return type == Type::kView ? "View" : "Table"; }

Failure Missing(const TableName& name, Type type) {
  return {404, Format("{} does not exist: {}", NounOf(type), name.ToString().substr(0, 500)),
          Format("NoSuch{}Exception", NounOf(type))};
}

std::string Call::Namespace() const { return DatabaseInUrl(names.at(0)); }

Database Call::RequireNamespace(const std::string& name) const {
  std::optional<Database> database = name.empty() ? std::nullopt : catalog.FindDatabase(name);
  if (database && database->name == name) return std::move(*database);
  throw Failure(404, Format("Namespace does not exist: {}", name.empty() ? "none can have that name" : name),
                "NoSuchNamespaceException");
}

std::string Call::Require(const TableName& name, Type type) const {
  std::optional<IcebergEntries::Entry> entry = IsValidName(name.table) ? entries().Read(name) : std::nullopt;
  if (!entry || entry->type != type) throw Missing(name, type);
  return std::move(entry->metadata_file);
}

std::optional<Type> Call::FindNamesake(const TableName& name) const {
  if (FindSpelling(name.table, entries().NamesIn(name.database, Type::kView))) return Type::kView;
  return catalog.FindTable(name) ? std::optional(Type::kTable) : std::nullopt;
}

void Call::RequireFree(const TableName& name, Type type) const {
  RequireNamespace(name.database);
  CheckName(Lower(NounOf(type)), name.table);
  const std::optional<Type> other = FindNamesake(name);
  if (!other) return;
  const bool is_visible = entries().Read(name).has_value();
  throw Failure(
      409,
      Format("{}{} already exists: {}{}", NounOf(*other), other == type ? "" : " with same name",
             name.ToString(), is_visible ? "" : ", in another letter case or another format than Iceberg"),
      "AlreadyExistsException");
}

// The token is the last name of the page before.
std::string PageOf(const Call& call, const char* key, std::vector<std::string> names,
                   const std::function<json(const std::string&)>& describe) {
  std::ranges::sort(names);
  auto name = std::ranges::upper_bound(names, call.Parameter("pageToken"));
  const std::int64_t size = call.query.contains("pageToken") ? call.PageSize("pageSize") : std::ssize(names);
  json items = json::array();
  for (; name != names.end() && std::ssize(items) < size; ++name) items.push_back(describe(*name));
  return TextOf(
      {{key, std::move(items)}, {"next-page-token", name == names.end() ? json() : json(*(name - 1))}});
}

}  // namespace lochan::iceberg_server
