#include "storage/s3/gcs_dialect.h"

#include "base/encoding/digest.h"
#include "base/encoding/hex.h"
#include "base/encoding/json.h"
#include "base/process.h"
#include "base/text.h"
#include "http/http_client.h"
#include "http/loopback.h"
#include "options/store_options.h"
#include "storage/s3/s3_connection.h"

namespace lochan {
namespace {

// `?a=1&b` as its sorted parameters, which stay encoded.
std::map<std::string, std::string> ParametersOf(const Aws::Http::URI& uri) {
  std::map<std::string, std::string> parameters;
  const std::string& query = uri.GetQueryString();
  for (const std::string_view pair : Split(std::string_view(query).substr(query.empty() ? 0 : 1), '&')) {
    const std::size_t equals = std::min(pair.find('='), pair.size());
    if (!pair.empty())
      parameters.emplace(pair.substr(0, equals), pair.substr(std::min(equals + 1, pair.size())));
  }
  return parameters;
}

std::string QueryOf(const std::map<std::string, std::string>& parameters) {
  std::vector<std::string> pairs;
  for (const auto& [name, value] : parameters) pairs.push_back(Format("{}={}", name, value));
  return Join(pairs, "&");
}

}  // namespace

GcsDialect::GcsDialect(const S3Settings& settings, const Options& options, const Context& context)
    : settings_(settings), user_project_(options.Text(option::kGcsUserProject)), context_(context) {
  if (!settings.access_key.empty()) return;
  // A token would be readable on its way to such an endpoint, which can only be an emulator.
  if (IsExposed(settings.endpoint)) return;
  const bool is_emulator =
      settings.endpoint.starts_with("http://") && Environment("GCE_METADATA_HOST").empty();
  tokens_ = FindGoogleToken(options.Text(option::kGcsCredentials), !is_emulator, context);
}

std::string GcsDialect::PrepareToken() {
  std::string token = tokens_ ? tokens_->Get() : "";
  const std::scoped_lock lock(mutex_);
  return token_ = std::move(token);
}

void GcsDialect::NoteRefusal(const std::string& token) {
  if (tokens_) tokens_->Refused(token);
}

bool GcsDialect::is_anonymous() const {
  const std::scoped_lock lock(mutex_);
  return settings_.access_key.empty() && token_.empty();
}

void GcsDialect::Translate(Aws::Http::HttpRequest& request) const {
  constexpr std::string_view kAmazon = "x-amz-";
  for (const auto& [name, value] : request.GetHeaders()) {
    if (!name.starts_with(kAmazon)) continue;
    request.DeleteHeader(name.c_str());
    if (name.starts_with("x-amz-meta-") || name.starts_with("x-amz-copy-source"))
      request.SetHeaderValue("x-goog-" + name.substr(kAmazon.size()), value);
  }
  if (!user_project_.empty()) request.SetHeaderValue("x-goog-user-project", user_project_);

  std::map<std::string, std::string> parameters = ParametersOf(request.GetUri());
  if (parameters.contains("versions"))
    request.SetHeaderValue("x-goog-interop-list-objects-format", "enabled");
  if (auto version = parameters.extract("versionId")) {
    parameters["generation"] = version.mapped();
    request.GetUri().SetQueryString(QueryOf(parameters));
  }

  if (!settings_.access_key.empty()) return SignWithHmacKey(request);
  const std::scoped_lock lock(mutex_);
  if (!token_.empty()) request.SetHeaderValue("authorization", "Bearer " + token_);
}

// Google's V4 signature. Content-MD5, where there is one, vouches for the body.
void GcsDialect::SignWithHmacKey(Aws::Http::HttpRequest& request) const {
  constexpr const char* kUnsigned = "UNSIGNED-PAYLOAD";
  const std::string time = Aws::Utils::DateTime::Now().ToGmtString(Aws::Utils::DateFormat::ISO_8601_BASIC);
  request.SetHeaderValue("x-goog-date", time);
  request.SetHeaderValue("x-goog-content-sha256", kUnsigned);
  std::string lines;
  std::vector<std::string> names;
  for (const auto& [name, value] : request.GetHeaders()) {
    if (name != "host" && name != "content-md5" && !name.starts_with("x-goog-")) continue;
    lines += Format("{}:{}\n", name, value);
    names.push_back(name);
  }
  const Aws::Http::URI& uri = request.GetUri();
  const std::string canonical =
      Join({Aws::Http::HttpMethodMapper::GetNameForHttpMethod(request.GetMethod()),
            uri.GetURLEncodedPathRFC3986(), QueryOf(ParametersOf(uri)), lines, Join(names, ";"), kUnsigned},
           "\n");

  const std::string scope = time.substr(0, 8) + "/auto/storage/goog4_request";
  std::string key = "GOOG4" + settings_.secret_key;
  for (const std::string_view part : Split(scope, '/')) key = HmacSha256(key, part);
  const std::string signature =
      HmacSha256(key, Format("GOOG4-HMAC-SHA256\n{}\n{}\n{}", time, scope, EncodeHex(Sha256(canonical))));
  request.SetHeaderValue("authorization",
                         Format("GOOG4-HMAC-SHA256 Credential={}/{},SignedHeaders={},Signature={}",
                                settings_.access_key, scope, Join(names, ";"), EncodeHex(signature)));
}

std::optional<std::vector<std::string>> GcsDialect::ListSoftDeleted(const std::string& prefix) {
  if (!settings_.access_key.empty()) return std::nullopt;
  HttpClient http("", std::chrono::milliseconds(settings_.timeout_millis), context_);
  std::vector<std::string> paths;
  std::string page;
  do {
    HttpRequest request{
        .method = "GET",
        .url = Format("{}/storage/v1/b/{}/o?softDeleted=true&prefix={}&pageToken={}", settings_.endpoint,
                      BucketOf(prefix), PercentEncode(KeyOf(prefix)), PercentEncode(page))};
    if (const std::string token = PrepareToken(); !token.empty())
      request.headers["authorization"] = "Bearer " + token;
    if (!user_project_.empty()) request.headers["x-goog-user-project"] = user_project_;
    const HttpReply reply = http.Send(request);
    // A bucket without soft delete refuses to list them.
    if (reply.status == 400 && Lower(reply.body).contains("soft delete policy")) {
      context_.Warn(
          Format("{} has no soft delete. If it had until lately, it still keeps what was deleted then, and "
                 "does not list it.",
                 StoreOf(prefix)));
      return paths;
    }
    try {
      if (reply.status != 200) return std::nullopt;
      const nlohmann::json listing = ParseJson(reply.body);
      for (const nlohmann::json& item : listing.value("items", nlohmann::json::array()))
        paths.push_back(JoinPath(StoreOf(prefix), item.at("name").get<std::string>()));
      page = listing.value("nextPageToken", "");
    } catch (const nlohmann::json::exception&) {
      return std::nullopt;
    }
  } while (!page.empty());
  return paths;
}

}  // namespace lochan
