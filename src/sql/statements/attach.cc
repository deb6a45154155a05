#include <algorithm>
#include <cstdlib>

#include "base/errors.h"
#include "base/text.h"
#include "http/url.h"
#include "options/rest_options.h"
#include "sql/statements/execute.h"
#include "storage/stores.h"
#include "table/results.h"

namespace lochan {
namespace {

// A catalog gets none of the session's own credentials. It gets the session's settings for stores only if it
// has none of its own, so that keys never go to an endpoint for which they were not given.
CatalogAddress AddressOf(const Session& session, const statement::Attach& attach) {
  CatalogAddress address{attach.name, attach.address};
  address.connection.Set(option::kToken.key, "");  // Otherwise LOCHAN_TOKEN would be sent.
  bool has_store_options = false;
  for (const auto& [given, value] : attach.options) {
    const std::string key = LookUpOption(given) != nullptr ? given : Lower(given);
    if (key == "warehouse") {
      address.warehouse = value;
      continue;
    }
    if (FindOption(key).scope != OptionScope::kConnection)
      Fail(ErrorCode::kInvalidArgument, "Option '{}' does not say how to connect. Give it with SET.", key);
    address.connection.Set(key, value);
    has_store_options = has_store_options || IsStoreOption(key);
  }
  for (const auto& [key, value] : session.default_catalog().address().connection.values()) {
    if (!has_store_options && IsStoreOption(key)) address.connection.Set(key, value);
  }

  // A warehouse with its default catalog.
  const bool is_path =
      attach.address.starts_with('/') || attach.address.starts_with('.') || attach.address.starts_with('~') ||
      (attach.address.contains("://") && FindStoreType(SchemeOf(attach.address)) != nullptr) ||
      (attach.address.find_first_of(":=") == std::string::npos && attach.address != "glue" &&
       attach.address != "filesystem");
  if (is_path && address.warehouse.empty()) std::swap(address.address, address.warehouse);
  if (address.address.empty() && address.warehouse.empty())
    Fail(ErrorCode::kInvalidArgument, "ATTACH needs the address of a catalog, or a warehouse. Give one.");
  return address;
}

// A database's client takes a missing password from the environment, where it is that of the default catalog.
void RefuseToBorrowPassword(const std::string& address, const std::string& default_address) {
  for (const auto& [scheme, variable] :
       {std::pair("postgres", "PGPASSWORD"), std::pair("mysql", "MYSQL_PWD")}) {
    if (!address.starts_with(scheme) || !default_address.starts_with(scheme) ||
        std::getenv(variable) == nullptr)
      continue;
    const auto url = ParseUrl(address);
    const auto own = ParseUrl(default_address);
    if (url && own && (url->password || (url->host == own->host && url->port == own->port))) continue;
    Fail(ErrorCode::kInvalidArgument,
         "{} is the default catalog's, and is not sent to another server. Put the password in the address, "
         "as in "
         "ATTACH getenv('NAME') AS name.",
         variable);
  }
}

// Without the user, the password and the parameters.
std::string ShownAddress(const CatalogAddress& attached) {
  std::string shown = attached.address;
  if (const std::size_t start = shown.find("://"); start != std::string::npos) {
    const std::size_t at = shown.rfind('@');
    if (at != std::string::npos && at > shown.find('?')) return shown.substr(0, start + 3);
    if (at != std::string::npos && at > start) shown.erase(start + 3, at - start - 2);
    shown = shown.substr(0, shown.find('?'));
  }
  return shown;
}

}  // namespace

Result Execute(Session& session, const statement::Attach& attach) {
  CheckName("catalog", attach.name);
  if (std::ranges::contains(session.attachments(), attach.name, &CatalogAddress::name)) {
    if (attach.if_not_exists) return {};
    Fail(ErrorCode::kAlreadyExists, "A catalog is attached as {} already. DETACH it, or choose another name.",
         attach.name);
  }
  const AttachedCatalog& own = session.default_catalog();
  if (attach.name == kDefaultDatabase || (own.has_catalog() && own.catalog().FindDatabase(attach.name))) {
    Fail(ErrorCode::kAlreadyExists,
         "There is a database {}, which a catalog of that name would hide. Choose another name.",
         attach.name);
  }
  RefuseToBorrowPassword(attach.address, own.address().address);
  const CatalogAddress address = AddressOf(session, attach);
  if (const auto past = session.past_attachments().find(attach.name);
      past != session.past_attachments().end() &&
      (ShownAddress(past->second) != ShownAddress(address) || past->second.warehouse != address.warehouse)) {
    Fail(ErrorCode::kAlreadyExists,
         "{} has named another catalog in this session, and views or tables opened then would turn to this "
         "one. Choose another name.",
         attach.name);
  }
  const AttachedCatalog& attached = session.Attach(address);
  try {
    attached.catalog().FindDatabase(std::string(kDefaultDatabase));  // It must be reachable.
  } catch (const Error&) {
    session.Detach(attach.name);
    throw;
  }
  return {};
}

Result Execute(Session& session, const statement::Detach& detach) {
  for (const CatalogAddress& one : session.attachments()) {
    if (one.name == detach.name) session.past_attachments()[one.name] = one;
  }
  if (session.Detach(detach.name) || detach.if_exists) return {};
  Fail(ErrorCode::kNotFound, "No catalog is attached as {}. SHOW CATALOGS lists them.", detach.name);
}

Result Execute(Session& session, const statement::ShowCatalogs& /*show*/) {
  std::vector<CatalogAddress> all = session.attachments();
  if (session.default_catalog().has_catalog()) all.insert(all.begin(), session.default_catalog().address());
  Rows rows;
  for (const CatalogAddress& one : all)
    rows.push_back({TextOrNull(one.name), TextOrNull(ShownAddress(one)), TextOrNull(one.warehouse)});
  return RowsResult({{"catalog"}, {"address"}, {"warehouse"}}, rows);
}

}  // namespace lochan
