#include "catalog/glue/glue_api.h"

#include <algorithm>
#include <cstdlib>
#include <set>

#include "base/format.h"
#include "base/text.h"
#include "http/url.h"
#include "options/rest_options.h"

namespace lochan::glue {
namespace {

// Glue answers 400 to nearly everything, so the status is taken from the exception.
int StatusOfException(std::string_view name, int given) {
  const auto is_one_of = [&](std::string_view names) {
    return std::ranges::contains(Split(names, ' '), name);
  };
  if (is_one_of(
          "ThrottlingException TooManyRequestsException RequestLimitExceeded ResourceNotReadyException"))
    return 429;
  if (is_one_of("InternalServiceException InternalFailure ServiceUnavailable OperationTimeoutException "
                "FederationSourceRetryableException"))
    return 503;
  if (is_one_of("UnrecognizedClientException InvalidSignatureException ExpiredTokenException "
                "InvalidClientTokenId IncompleteSignatureException MissingAuthenticationTokenException"))
    return 401;
  if (name == "AccessDeniedException") return 403;
  if (name == kNotFound) return 404;
  if (name == kAlreadyExists || name == kConcurrentChange) return 409;
  return given;
}

// The type may have a namespace before a `#`, and a URL after a `:`.
rest::Complaint ReadGlueComplaint(int status, const json& body) {
  std::string type = rest::TextIn(body, "__type");
  type = type.substr(0, type.find(':'));
  type.erase(0, type.find('#') + 1);
  const std::string message = rest::TextIn(body, body.contains("Message") ? "Message" : "message");
  // After a bad signature Glue quotes the request, with its session token.
  return {StatusOfException(type, status), !type.empty(), type,
          type.empty() ? message : Format("{}: {}", type, Split(message, '\n')[0])};
}

constexpr rest::Protocol kGlueProtocol{"Glue's protocol", "a Glue catalog",
                                       "Check your AWS credentials and region.", ReadGlueComplaint,
                                       FormEncode};

std::string EndpointOf(const Options& options, const AwsSigner& signer) {
  std::string endpoint = options.Text(option::kGlueEndpoint);
  for (const char* variable : {"AWS_ENDPOINT_URL_GLUE", "AWS_ENDPOINT_URL"}) {
    if (const char* value = std::getenv(variable); endpoint.empty() && value != nullptr) endpoint = value;
  }
  if (!endpoint.empty()) return endpoint.contains("://") ? endpoint : "https://" + endpoint;
  const std::string region = signer.Region();
  if (!std::ranges::all_of(region, [](char c) { return IsLetter(c) || IsDigit(c) || c == '-'; }))
    Fail(ErrorCode::kInvalidArgument, "{} is no AWS region. Give one such as eu-west-1.", Excerpt(region));
  return Format("https://glue.{}.amazonaws.com{}", region, region.starts_with("cn-") ? ".cn" : "");
}

}  // namespace

bool MayPass(std::string_view exception) {
  const int status = StatusOfException(exception, 400);
  return status == 429 || status == 503 || exception == kConcurrentChange;
}

GlueApi::GlueApi(const Options& options, const Context& context)
    : options_(options), context_(context), signer_("glue", options, context) {}

rest::JsonClient& GlueApi::client() {
  std::call_once(connecting_, [this] {
    client_.emplace(EndpointOf(options_, signer_), kGlueProtocol, options_, context_);
  });
  client_.value().RefuseToExpose("Your AWS session's token");
  return client_.value();
}

json GlueApi::Send(const Call& call) {
  rest::Call request = rest::Call::Post(call.what, "/", call.request, call.repeat);
  if (options_.Has(option::kGlueId)) request.body["CatalogId"] = options_.Text(option::kGlueId);
  request.headers = {{"content-type", "application/x-amz-json-1.1"},
                     {"x-amz-target", Format("AWSGlue.{}", call.action)}};
  return client().Send(request, [this](HttpRequest& http, const auto&... /*target*/) { signer_.Sign(http); });
}

std::optional<json> GlueApi::SendUnless(std::string_view exception, const Call& call) {
  try {
    return Send(call);
  } catch (const rest::Rejection& rejection) {
    if (rejection.type != exception) throw;
    return std::nullopt;
  }
}

// An empty page may still have a next one.
void GlueApi::ForEachItem(Call call, const char* key, int page_size,
                          const std::function<void(const json&)>& take) {
  call.request["MaxResults"] = page_size;
  for (std::set<std::string> tokens;;) {
    context_.ThrowIfCancelled();
    const json page = Send(call);
    const std::string token = rest::TextIn(page, "NextToken");
    if (!page.contains(key) && token.empty())
      Fail(ErrorCode::kIo, "Cannot {}: Glue's reply has no '{}'. Check the endpoint.", call.what, key);
    client().Reading([&] {
      for (const json& item : rest::Member(page, key, json::array())) take(item);
    });
    if (token.empty()) return;
    if (!tokens.insert(token).second)
      Fail(ErrorCode::kIo, "Cannot {}: Glue gives the same page again and again. Check the endpoint.",
           call.what);
    call.request["NextToken"] = token;
  }
}

}  // namespace lochan::glue
