#include <algorithm>
#include <set>

#include "base/format.h"
#include "base/text.h"
#include "server/iceberg/routes.h"
#include "session/table_location.h"

namespace lochan::iceberg_server {
namespace {

// The lengths of the columns in Iceberg's JDBC catalog.
constexpr std::size_t kLongestKey = 255;
constexpr std::size_t kLongestValue = 1000;

// A database's comment is also kept where Paimon has it, and that one counts.
Options::Map PropertiesOf(const Call& call, const Database& database) {
  Options::Map properties = call.entries().PropertiesOf(database.name);
  if (!database.comment.empty()) properties["comment"] = database.comment;
  return properties;
}

void SetProperty(const Call& call, const std::string& database, const std::string& key,
                 const std::optional<std::string>& value) {
  if (CountCodePoints(key) > kLongestKey || CountCodePoints(value.value_or("")) > kLongestValue ||
      (key + value.value_or("")).contains('\0')) {
    Fail(ErrorCode::kInvalidArgument,
         "A namespace's property has at most {} characters in its key and {} in its value, and no zero. Mend "
         "{}.",
         kLongestKey, kLongestValue, Excerpt(key));
  }
  if (key == "location" && value) call.shared.boundary.Allowed(*value);
  if (key == "comment") call.catalog.SetComment(database, value.value_or(""));
  call.entries().SetProperty(database, key, value);
}

// The whole names of those directly inside `outer`, or at the top if that is empty. Iceberg's JDBC catalog
// may have stored a namespace without those around it.
std::vector<std::string> NamespacesIn(const Call& call, const std::string& outer) {
  const std::string start = outer.empty() ? "" : outer + ".";
  std::set<std::string> names;
  if (outer.empty()) names.insert(call.catalog.FindDatabase(std::string(kDefaultDatabase)).value().name);
  for (const std::string& name : call.catalog.StoredDatabases()) {
    if (name.starts_with(start) && IsValidDatabaseName(name))
      names.insert(name.substr(0, name.find('.', start.size())));
  }
  return {names.begin(), names.end()};
}

}  // namespace

Answer ListNamespaces(const Call& call) {
  const std::string parent = call.Parameter("parent");
  const std::string outer = DatabaseInUrl(parent);
  std::vector<std::string> names =
      outer.empty() && !parent.empty() ? std::vector<std::string>() : NamespacesIn(call, outer);
  if (names.empty()) call.RequireNamespace(outer);
  return PageOf(call, "namespaces", std::move(names),
                [](const std::string& name) { return json(LevelsOf(name)); });
}

// Those around it are made too, if they are missing.
Answer CreateNamespace(const Call& call) {
  const std::vector<std::string> levels = call.body.at("namespace");
  for (const std::string& level : levels) CheckName("namespace", level);
  const std::string name = DatabaseOf(levels);
  if (name.empty()) CheckName("namespace", Join(levels, "."));
  const Options::Map properties = rest::TextMap(call.body, "properties");
  call.entries().CreateTables();
  call.catalog.Transaction([&] {
    for (std::string outer = OuterDatabaseOf(name); !outer.empty(); outer = OuterDatabaseOf(outer)) {
      if (!call.catalog.CreateDatabase({outer})) call.RequireNamespace(outer);
    }
    if (!call.catalog.CreateDatabase({name}))
      throw Failure(409, "Namespace already exists: " + name, "AlreadyExistsException");
    for (const auto& [key, value] : properties) SetProperty(call, name, key, value);
  });
  return TextOf({{"namespace", levels}, {"properties", properties}});
}

Answer LoadNamespace(const Call& call) {
  const Database database = call.RequireNamespace(call.Namespace());
  return TextOf({{"namespace", LevelsOf(database.name)}, {"properties", PropertiesOf(call, database)}});
}

Answer NamespaceExists(const Call& call) {
  call.RequireNamespace(call.Namespace());
  return {};
}

Answer UpdateNamespace(const Call& call) {
  const Options::Map updates = rest::TextMap(call.body, "updates");
  const auto removals = Member<std::set<std::string>>(call.body, "removals");
  for (const std::string& key : removals) {
    if (updates.contains(key))
      throw Failure(422, Format("The property {} is both updated and removed. Choose one.", Excerpt(key)),
                    "UnprocessableEntityException");
  }
  json reply;
  call.entries().CreateTables();
  call.catalog.Transaction([&] {
    const Database database = call.RequireNamespace(call.Namespace());
    const Options::Map before = PropertiesOf(call, database);
    reply = {{"updated", json::array()}, {"removed", json::array()}, {"missing", json::array()}};
    for (const std::string& key : removals) {
      if (before.contains(key)) SetProperty(call, database.name, key, std::nullopt);
      reply[before.contains(key) ? "removed" : "missing"].push_back(key);
    }
    for (const auto& [key, value] : updates) {
      SetProperty(call, database.name, key, value);
      reply["updated"].push_back(key);
    }
  });
  return TextOf(reply);
}

Answer DropNamespace(const Call& call) {
  const std::string name = call.Namespace();
  if (name == kDefaultDatabase)
    Fail(ErrorCode::kInvalidArgument, "The namespace default always exists. Drop its tables instead.");
  call.catalog.Transaction([&] {
    call.RequireNamespace(name);
    std::vector<std::string> inside = call.catalog.ListTables(name);
    std::ranges::move(call.entries().NamesIn(name, Type::kView), std::back_inserter(inside));
    std::ranges::move(NamespacesIn(call, name), std::back_inserter(inside));
    if (!inside.empty()) {
      throw Failure(409,
                    Format("Namespace {} is not empty. Drop what it has first: {}.", name, JoinSome(inside)),
                    "NamespaceNotEmptyException");
    }
    call.catalog.DropDatabase(name);
  });
  return {};
}

}  // namespace lochan::iceberg_server
