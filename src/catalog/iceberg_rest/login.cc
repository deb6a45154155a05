#include "catalog/iceberg_rest/login.h"

#include <algorithm>

#include "base/format.h"
#include "base/text.h"
#include "http/url.h"
#include "options/rest_options.h"

namespace lochan::iceberg_rest {
namespace {

using rest::json;

rest::Complaint ReadOAuthComplaint(int status, const json& body) {
  const std::string error = rest::TextIn(body, "error");
  const std::string description = rest::TextIn(body, "error_description");
  return {error == "invalid_client" || error == "unauthorized_client" ? 401 : status, false, error,
          description.empty() ? error : Format("{}: {}", error, description)};
}

constexpr rest::Protocol kOAuthProtocol{"OAuth2", "an OAuth2 token server",
                                        "Check 'credential', 'scope' and 'oauth2-server-uri'.",
                                        ReadOAuthComplaint, FormEncode};

}  // namespace

// Only the user says where the credential goes. What the catalog's configuration says of that is not used.
Login::Login(rest::JsonClient& catalog)
    : catalog_(catalog), tokens_([this] { return FetchToken(); }, catalog.context(), /*attempts=*/1) {
  const Options& options = catalog.options();
  if (options.Is(option::kTokenProvider, "dlf"))
    Fail(ErrorCode::kUnsupported, "lochan signs for DLF only in Paimon's protocol. Leave out iceberg+.");
  if (options.Has(option::kCredential)) {
    if (!options.Text(option::kToken).empty())
      Fail(ErrorCode::kInvalidArgument, "Both 'token' and 'credential' are set. Give one.");
    token_server_.emplace(options.Has(option::kOAuthServer) ? options.Text(option::kOAuthServer)
                                                            : catalog.address() + "/v1/oauth/tokens",
                          kOAuthProtocol, options, catalog.context());
    token_server_->RefuseToExpose("Your credential");
  }
  if (options.Flag(option::kSigV4))
    signer_.emplace(options.Text(option::kSigningName), options, catalog.context());
}

Renewed<std::string>::Issued Login::FetchToken() {
  const Options& options = catalog_.options();
  const std::string credential = options.Text(option::kCredential);
  const std::size_t colon = credential.find(':');
  std::string form =
      "grant_type=client_credentials&client_secret=" + FormEncode(credential.substr(colon + 1));
  if (colon != std::string::npos) form += "&client_id=" + FormEncode(credential.substr(0, colon));
  for (const OptionInfo* extra : {&option::kOAuthScope, &option::kOAuthAudience, &option::kOAuthResource}) {
    if (const std::string value = options.Text(*extra); !value.empty())
      form += Format("&{}={}", extra->key, FormEncode(value));
  }
  rest::Call call = rest::Call::Post("get a token", "", form, rest::Call::Repeat::kSafe);
  if (!options.Has(option::kOAuthServer)) call.headers = rest::HeadersIn(options);
  call.headers["content-type"] = "application/x-www-form-urlencoded";
  const json reply = token_server_->Send(call, [](auto&... /*request*/) {});

  return token_server_->Reading([&] {
    constexpr std::int64_t kUsualSeconds = 3600;
    // Some servers give the number as text.
    const json lifetime = rest::Member(reply, "expires_in", json(kUsualSeconds));
    const std::int64_t seconds = lifetime.is_string()
                                     ? ParseNumber<std::int64_t>(lifetime.get<std::string>()).value_or(0)
                                     : lifetime.get<std::int64_t>();
    return Renewed<std::string>::Issued{reply.at("access_token").get<std::string>(),
                                        NowMillis() + std::clamp<std::int64_t>(seconds, 0, INT32_MAX) * 1000};
  });
}

json Login::Send(const rest::Call& call) {
  if (!token_server_) return SendWith(call, rest::BearerToken(catalog_.options()));
  const std::string token = tokens_.Get();
  try {
    return SendWith(call, token);
  } catch (const rest::Rejection& rejection) {
    if (rejection.status != 401) throw;
    return SendWith(call, tokens_.Replace(token));
  }
}

json Login::SendWith(const rest::Call& call, const std::string& token) {
  return catalog_.Send(call, [&](HttpRequest& request, const auto&... /*target*/) {
    if (!token.empty()) request.headers.emplace("authorization", "Bearer " + token);
    if (!signer_) return;
    // The signature needs that header, so the token moves to where Iceberg's own client puts it.
    if (auto bearer = request.headers.extract("authorization"))
      request.headers["original-authorization"] = bearer.mapped();
    signer_->Sign(request);
  });
}

}  // namespace lochan::iceberg_rest
