#include "catalog/iceberg_rest/remote_table.h"

#include <utility>

#include "base/format.h"
#include "base/text.h"
#include "options/rest_options.h"
#include "table/snapshot/publisher.h"

namespace lochan::iceberg_rest {
namespace {

constexpr std::string_view kCreateEndpoint = "POST /namespaces/{namespace}/tables";
constexpr std::string_view kCredentialsEndpoint = "GET /namespaces/{namespace}/tables/{table}/credentials";

}  // namespace

RemoteTable::RemoteTable(IcebergApi& api, TableName name, std::shared_ptr<Storage> elsewhere)
    : api_(api),
      name_(std::move(name)),
      storage_(MakeVendedStorage(std::bind_front(&RemoteTable::Grants, this), std::move(elsewhere),
                                 api.client().options(), api.client().context())) {}

Request RemoteTable::RequestTo(std::string_view verb, std::string_view endpoint, json body) const {
  Request request{Format("{} {}", verb, name_.ToString()), endpoint, name_, std::move(body)};
  if (!api_.client().options().Is(option::kDataToken, "false"))
    request.headers["x-iceberg-access-delegation"] = "vended-credentials";
  return request;
}

// The reply to a commit has only the metadata.
MetadataService::State RemoteTable::Remember(json reply, bool has_settings) {
  Options::Map defaults = api_.options().values();
  defaults.erase(std::string(option::kToken.key));
  return api_.client().Reading([&] {
    const std::string location = reply.at("metadata").at("location");
    State state{rest::Member<std::string>(reply, "metadata-location"),
                std::make_shared<const json>(std::move(reply["metadata"]))};
    const std::scoped_lock lock(mutex_);
    if (has_settings) {
      settings_ = rest::TextMap(reply, "config");
      settings_.merge(defaults);
      grants_ =
          std::make_shared<const StoreGrants>(GrantsIn(reply, location, settings_, api_.client().options()));
    }
    if (!state.file.empty()) staged_ = nullptr;
    last_ = state;
    return state;
  });
}

std::optional<MetadataService::State> RemoteTable::Load() {
  std::optional<json> reply = api_.Find(RequestTo("look up", "GET /namespaces/{namespace}/tables/{table}"));
  if (!reply) return std::nullopt;
  State state = Remember(std::move(*reply), true);
  if (state.file.empty())
    Fail(ErrorCode::kIo, "The catalog gave {} without its metadata-location. Check its logs.",
         name_.ToString());
  return state;
}

std::optional<MetadataService::State> RemoteTable::Recall(const std::string& file) {
  const std::scoped_lock lock(mutex_);
  return last_ && last_->file == file ? last_ : std::nullopt;
}

// Nothing after a 409.
std::optional<json> RemoteTable::Change(const Request& request) {
  try {
    return api_.Send(request);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kAlreadyExists) return std::nullopt;
    if (error.code() == ErrorCode::kCommitUnknown) throw;
    throw Refusal(error);
  }
}

std::optional<MetadataService::State> RemoteTable::Commit(const json& requirements, const json& updates) {
  Request request =
      RequestTo("commit to", "POST /namespaces/{namespace}/tables/{table}",
                {{"identifier", IdentifierOf(name_)}, {"requirements", requirements}, {"updates", updates}});
  {
    const std::scoped_lock lock(mutex_);
    if (settings_.contains("token")) request.headers["authorization"] = "Bearer " + settings_["token"];
  }
  return Change(request).transform([&](json reply) { return Remember(std::move(reply), false); });
}

std::optional<MetadataService::State> RemoteTable::Stage(const json& request) {
  Request staging = RequestTo("create", kCreateEndpoint, request);
  staging.body.update({{"name", name_.table}, {"stage-create", true}});
  staging.is_repeatable = true;
  try {
    State state = Remember(api_.Send(staging), true);
    // Some catalogs name a file that they have not written.
    state.file.clear();
    const std::scoped_lock lock(mutex_);
    last_.reset();
    staged_ = request;
    staged_["location"] = state.document->at("location");
    return state;
  } catch (const rest::Rejection& rejection) {
    if (rejection.status == 409) return std::nullopt;
    if (rejection.status != 400 || !Lower(rejection.what()).contains("stage")) throw;
    throw Reworded(rejection, ErrorCode::kUnsupported,
                   Format("{}\nCreate the table without AS, and then INSERT.", rejection.what()));
  }
}

std::optional<MetadataService::State> RemoteTable::Create(const json& request) {
  Request creation = RequestTo("create", kCreateEndpoint, request);
  creation.body.update({{"name", name_.table}, {"stage-create", false}});
  return Change(creation).transform([&](json reply) { return Remember(std::move(reply), true); });
}

std::optional<MetadataService::State> RemoteTable::Register(const std::string& file) {
  return Change(RequestTo("register", "POST /namespaces/{namespace}/register",
                          {{"name", name_.table}, {"metadata-location", file}}))
      .transform([&](json reply) { return Remember(std::move(reply), true); });
}

// A table that is only staged cannot be loaded, but it can be staged again.
void RemoteTable::AskForCredentials() {
  std::unique_lock lock(mutex_);
  const json staged = staged_;
  const bool has_settings = grants_ != nullptr;
  lock.unlock();
  if (!staged.is_null() && Stage(staged)) return;
  if (has_settings && api_.Has(kCredentialsEndpoint)) {
    const json reply = api_.Send(RequestTo("get credentials for", kCredentialsEndpoint));
    if (!rest::Member(reply, "storage-credentials", json::array()).empty()) {
      lock.lock();
      // The keys that came with the table are the old ones.
      Options::Map address = settings_;
      address.erase("s3.access-key-id");
      grants_ = std::make_shared<const StoreGrants>(api_.client().Reading(
          [&] { return GrantsIn(reply, grants_->location, address, api_.client().options()); }));
      return;
    }
  }
  if (!Load())
    Fail(ErrorCode::kNotFound, "Another job has dropped or renamed {}. Check its name.", name_.ToString());
}

std::shared_ptr<const StoreGrants> RemoteTable::Grants(bool must_be_new) {
  std::unique_lock lock(mutex_);
  if (!grants_ || must_be_new) {
    lock.unlock();
    AskForCredentials();
    lock.lock();
  }
  if (const auto mode = settings_.find("scan-planning-mode");
      mode != settings_.end() && mode->second == "server") {
    Fail(ErrorCode::kUnsupported,
         "The catalog lets {} be read only by server-side scan planning, which lochan lacks. Use Spark.",
         name_.ToString());
  }
  return grants_;
}

}  // namespace lochan::iceberg_rest
