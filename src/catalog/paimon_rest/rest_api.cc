#include "catalog/paimon_rest/rest_api.h"

#include <algorithm>
#include <set>

#include "base/format.h"
#include "catalog/paimon_rest/authentication.h"
#include "options/rest_options.h"

namespace lochan::rest {
namespace {

// An error code in the body takes precedence over the HTTP status.
Complaint ReadPaimonComplaint(int status, const json& body) {
  const bool has_code = body.contains("code") && body["code"].is_number_integer() && body["code"] >= 400;
  return {has_code ? body["code"].get<int>() : status, body.contains("code") || body.contains("resourceType"),
          TextIn(body, "resourceType"), TextIn(body, "message")};
}

constexpr Protocol kPaimonProtocol{
    "Paimon's protocol", "a Paimon REST catalog",
    "Set LOCHAN_TOKEN to a token that it accepts. For Alibaba Cloud's DLF, check the access keys.",
    ReadPaimonComplaint, FormEncode};

}  // namespace

std::string DatabasePath(std::string_view database) { return "/databases/" + FormEncode(database); }

std::string TablePath(const TableName& name) {
  return DatabasePath(name.database) + "/tables/" + FormEncode(name.table);
}

Api::Api(std::string_view address, std::string warehouse, const Options& options, const Context& context)
    : client_(address, kPaimonProtocol, options, context),
      warehouse_(std::move(warehouse)),
      authenticate_(AuthenticationFor(options, ParseUrl(client_.address()).value().host)) {}

const Options& Api::options() {
  const std::scoped_lock lock(configuring_);
  if (options_) return *options_;
  const Options& own = own_options();
  const auto is_for_dlf = [](const auto& entry) { return entry.first.starts_with("dlf."); };
  if (!BearerToken(own).empty() || !HeadersIn(own).empty() || std::ranges::any_of(own.values(), is_for_dlf))
    client_.RefuseToExpose("Your token");

  // Fetch the server's configuration. Its overrides win over the session's options, and those over its
  // defaults.
  Call call = Call::Get("read the catalog's configuration", "/v1/config");
  if (!warehouse_.empty()) call.query["warehouse"] = warehouse_;
  call.headers = HeadersIn(own);
  const json config = client_.Send(call, authenticate_);
  Options::Map merged = Reading([&] { return TextMap(config, "overrides"); });
  merged.insert(own.values().begin(), own.values().end());
  merged.merge(Reading([&] { return TextMap(config, "defaults"); }));
  if (!merged.contains(option::kRestPrefix.key)) {
    Fail(ErrorCode::kInvalidArgument,
         "The catalog {} gave no prefix for its paths. Name it with --warehouse, or set '{}'. If it is an "
         "Iceberg catalog, start its address with iceberg+.",
         client_.address(), option::kRestPrefix.key);
  }
  if (Options(merged).Is(option::kDataToken, "true")) client_.RefuseToExpose("The tables' credentials");
  return options_.emplace(std::move(merged));
}

json Api::Send(Call call) {
  const Options& merged = options();
  call.path = Format("/v1/{}{}", FormEncode(merged.Text(option::kRestPrefix)), call.path);
  call.headers = HeadersIn(merged);
  return client_.Send(call, authenticate_);
}

std::optional<json> Api::Find(const Call& call) {
  options();  // Fetched first, so that a 404 for the configuration is not taken for this call's.
  try {
    return Send(call);
  } catch (const Rejection& rejection) {
    if (rejection.status != 404) throw;
    return std::nullopt;
  }
}

// An empty page may still have a next-page token, so only a missing token ends the list.
void Api::ForEachItem(Call call, const char* key, const std::function<void(const json&)>& take) {
  call.query["maxResults"] = std::to_string(kBatch);
  std::set<std::string> tokens;
  do {
    context().ThrowIfCancelled();
    const json page = Send(call);
    Reading([&] {
      if (!page.contains(key) && !page.contains("nextPageToken"))
        Fail(ErrorCode::kIo, "Cannot {}: the reply of {} has no '{}'. Check the address.", call.what,
             client_.address(), key);
      for (const json& item : Member(page, key, json::array())) take(item);
      call.query["pageToken"] = Member<std::string>(page, "nextPageToken");
    });
    if (!tokens.insert(call.query["pageToken"]).second)
      Fail(ErrorCode::kIo, "Cannot {}: {} gives the same page again and again. Check its logs.", call.what,
           client_.address());
  } while (!call.query["pageToken"].empty());
}

}  // namespace lochan::rest
