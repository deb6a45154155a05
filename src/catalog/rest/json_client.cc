#include "catalog/rest/json_client.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "base/clock.h"
#include "base/format.h"
#include "base/tasks/backoff.h"
#include "base/text.h"
#include "http/loopback.h"
#include "http/url.h"
#include "options/rest_options.h"

namespace lochan::rest {
namespace {

using enum HttpReply::Outcome;

// Checks the address, and returns it without a trailing slash. The error does not quote the address, because
// it may hold a secret.
std::string Checked(std::string_view address) {
  const auto url = ParseUrl(address);
  // An '@' that is parsed as part of the path may still be the end of a password.
  if (!url || !url->is_http() || address.find_first_of("@?# ") != std::string_view::npos) {
    Fail(ErrorCode::kInvalidArgument,
         "A catalog's address is a host, and perhaps a port and a path. Give credentials as options, or a "
         "token as LOCHAN_TOKEN.");
  }
  while (address.ends_with('/')) address.remove_suffix(1);
  return std::string(address);
}

// Parses a reply's body. Returns null unless it is a JSON object; an empty body counts as one.
json ObjectIn(const std::string& body) {
  try {
    json node = ParseJson(Trim(body).empty() ? "{}" : body);
    return node.is_object() ? std::move(node) : json();
  } catch (const std::exception&) {
    return {};
  }
}

// Makes a catalog's error text safe to print: it may quote the request's secrets, or hold control characters.
std::string RedactAndTruncate(std::string text, const HttpRequest& request, const Options& options) {
  std::vector<std::string> secrets = {BearerToken(options)};
  for (const auto& [name, value] : request.headers) {
    if (name.ends_with("token") || name.ends_with("authorization"))
      secrets.push_back(value.substr(value.rfind(' ') + 1));
  }
  for (const auto& [key, value] : options.values()) {
    if (FindOption(key).type == OptionType::kSecret) secrets.push_back(value);
  }
  const std::string credential = options.Text(option::kCredential);
  secrets.push_back(credential.substr(credential.find(':') + 1));
  secrets.push_back(FormEncode(secrets.back()));
  for (const std::string& secret : secrets) {
    for (std::size_t at = 0; secret.size() >= 8 && (at = text.find(secret, at)) != std::string::npos; ++at)
      text.replace(at, secret.size(), "***");
  }
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' ' || c == 0x7F; }, ' ');
  text = Trim(text.substr(0, 2000));
  return text.empty() || text.ends_with('.') || text.ends_with('?') ? text : text + ".";
}

ErrorCode CodeOf(const Complaint& complaint) {
  const int status = complaint.status;
  if (status == 401 || status == 403) return ErrorCode::kPermissionDenied;
  if (status == 501) return ErrorCode::kUnsupported;
  if (!complaint.is_own) return ErrorCode::kIo;
  if (status == 400 || status == 422) return ErrorCode::kInvalidArgument;
  if (status == 404) return ErrorCode::kNotFound;
  if (status == 406) return ErrorCode::kUnsupported;
  if (status == 409) return ErrorCode::kAlreadyExists;
  return ErrorCode::kIo;
}

bool IsRetryable(const Call& call, const HttpReply& reply, int status) {
  if (reply.outcome == kNotSent || status == 429) return true;
  return call.repeat == Call::Repeat::kSafe &&
         (reply.outcome == kLost || status == 502 || status == 503 || status == 504);
}

}  // namespace

Options::Map TextMap(const json& node, const char* key) {
  Options::Map map;
  const json members = Member(node, key, json::object());
  for (const auto& [name, value] : members.items()) {
    if (!value.is_null()) map.emplace(name, value.get<std::string>());
  }
  return map;
}

std::string TextIn(const json& node, const char* key) {
  return node.contains(key) && node[key].is_string() ? node[key].get<std::string>() : "";
}

std::string BearerToken(const Options& options) {
  const char* variable = std::getenv("LOCHAN_TOKEN");
  return std::string(
      Trim(options.Has(option::kToken) || variable == nullptr ? options.Text(option::kToken) : variable));
}

HttpHeaders HeadersIn(const Options& options) {
  constexpr std::string_view kStart = "header.";
  HttpHeaders headers;
  for (const auto& [key, value] : options.values()) {
    if (key.starts_with(kStart)) headers[Lower(key.substr(kStart.size()))] = value;
  }
  return headers;
}

JsonClient::JsonClient(std::string_view address, const Protocol& protocol, const Options& options,
                       const Context& context)
    : address_(Checked(address)),
      protocol_(protocol),
      options_(options),
      context_(context),
      http_(options.Text(option::kRestCaFile),
            std::chrono::milliseconds(options.Number(option::kRestTimeout)), context) {}

bool JsonClient::is_exposed() const {
  const Url url = ParseUrl(address_).value();
  return url.scheme == "http" && !IsLoopback(url.host) && !options_.Flag(option::kRestPlainHttp);
}

void JsonClient::RefuseToExpose(std::string_view what) const {
  if (!is_exposed()) return;
  Fail(ErrorCode::kInvalidArgument,
       "{} would travel unencrypted between here and {}. Use https://; or, on a network that you trust, "
       "set -o {}=true.",
       what, address_, option::kRestPlainHttp.key);
}

HttpRequest JsonClient::RequestFor(const Call& call) const {
  HttpRequest request{call.method, address_ + call.path, call.headers};
  char separator = '?';
  for (const auto& [name, value] : call.query) {
    request.url += Format("{}{}={}", separator, name, protocol_.encode_parameter(value));
    separator = '&';
  }
  request.headers["accept"] = "application/json";
  if (call.body.is_null()) return request;
  try {
    request.body = call.body.is_string() ? call.body.get<std::string>() : call.body.dump();
  } catch (const json::type_error&) {
    Fail(ErrorCode::kInvalidArgument, "Cannot {}: a name or a value is not UTF-8. Rename it.", call.what);
  }
  request.headers.emplace("content-type", "application/json");
  return request;
}

json JsonClient::Send(const Call& call, const Authenticate& authenticate) {
  const HttpRequest plain = RequestFor(call);
  const Stopwatch waited;
  bool warned = false;
  for (Backoff backoff(context_, static_cast<int>(options_.Number(option::kRestAttempts)));;) {
    HttpRequest request = plain;
    authenticate(request, call.path, call.query);
    HttpReply reply = http_.Send(request);
    json body = reply.outcome == kAnswered ? ObjectIn(reply.body) : json();
    if (reply.status / 100 == 2 && body.is_object() && (!body.empty() || call.method != "GET")) return body;
    const Complaint complaint = protocol_.read_complaint(reply.status, body);
    if (!IsRetryable(call, reply, complaint.status)) Throw(call, request, reply, complaint);
    if (backoff.ShouldWarn(waited.seconds() > 5) && !std::exchange(warned, true)) {
      context_.Warn(Format("Trying again: {} {}.", address_,
                           reply.outcome == kAnswered ? Format("answered {}", complaint.status)
                                                      : "does not answer: " + reply.body));
    }
    try {
      if (!backoff.PauseForRetry()) Throw(call, request, reply, complaint);
    } catch (const Error& error) {
      throw Transient(error);
    }
    const int wanted = ParseNumber<int>(reply.headers["retry-after"]).value_or(0);
    if (wanted > 0) context_.Sleep(std::chrono::seconds(std::min(wanted, 60)));
  }
}

void JsonClient::Throw(const Call& call, const HttpRequest& request, const HttpReply& reply,
                       const Complaint& complaint) const {
  const int status = complaint.status;
  const bool may_be_applied =
      reply.outcome == kLost || (status >= 500 && status != 501) || status == 408 || status / 100 == 2;
  const bool in_doubt = call.repeat == Call::Repeat::kUnsafe && may_be_applied;
  const std::string_view doubt =
      in_doubt ? " It may have been done all the same: look before you try again." : "";
  if (reply.outcome != kAnswered) {
    const ErrorCode cause = context_.cancelled() ? ErrorCode::kCancelled : ErrorCode::kIo;
    Fail(in_doubt ? ErrorCode::kCommitUnknown : cause, "Cannot {}: no answer from {} ({}). {}{}", call.what,
         address_, reply.body,
         reply.outcome == kUnusable
             ? "Check the address; for a private certificate authority, set 'rest.ca-file'."
             : "Check the address, its http or https, and that the catalog is running.",
         doubt);
  }
  std::string remedy;
  if (status == 401) {
    remedy = Format(" {}", protocol_.how_to_log_in);
  } else if (!complaint.is_own && status != 403 && status < 500) {
    remedy = Format(" Check that this is {}'s address.", protocol_.a_catalog);
  }
  const auto id = reply.headers.find("x-request-id");
  const std::string said = RedactAndTruncate(complaint.message, request, options_);
  const Error error(
      in_doubt ? ErrorCode::kCommitUnknown : CodeOf(complaint),
      Format("Cannot {}: the catalog {} answered {}{}.{}{}{}{}", call.what, address_, status,
             id != reply.headers.end() && status >= 500 ? " to request " + Excerpt(id->second) : "",
             said.empty() ? "" : " ", said, remedy, doubt));
  if (complaint.is_own || status == 501 || status == 401) throw Rejection(error, status, complaint.type);
  throw Error(error);
}

// Gives only the error's id, since the JSON library's message could quote a credential.
void JsonClient::FailMalformed(const json::exception& problem) const {
  Fail(ErrorCode::kIo, "A reply of the catalog {} does not follow {} (JSON error {}). Check the address.",
       address_, protocol_.name, problem.id);
}

}  // namespace lochan::rest
