#include "catalog/paimon_rest/rest_api.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/clock.h"
#include "base/encoding/json.h"
#include "base/format.h"
#include "base/tasks/backoff.h"
#include "base/text.h"
#include "http/loopback.h"
#include "options/rest_options.h"

namespace lochan::rest {
namespace {

using enum HttpReply::Outcome;

constexpr std::string_view kHeaderStart = "header.";

// Checks the address, and returns it without a trailing slash. The error does not quote the address, because
// it may hold a secret.
std::string Checked(std::string_view address) {
  // An '@' that is parsed as part of the path may still be the end of a password.
  if (!ParseUrl(address) || address.find_first_of("@?# ") != std::string_view::npos) {
    Fail(ErrorCode::kInvalidArgument,
         "A REST catalog's address is a host, and perhaps a port and a path. Give a token as LOCHAN_TOKEN.");
  }
  while (address.ends_with('/')) address.remove_suffix(1);
  return std::string(address);
}

bool IsPlainHttpBeyondLoopback(const std::string& address) {
  const Url url = ParseUrl(address).value();
  return url.scheme == "http" && !IsLoopback(url.host);
}

// Parses a reply's body. Returns null unless it is a JSON object; an empty body counts as one.
json ObjectIn(const std::string& body) {
  try {
    json node = ParseJson(Trim(body).empty() ? "{}" : body);
    return node.is_object() ? node : json();
  } catch (const std::exception&) {
    return {};
  }
}

// Makes a catalog's error text safe to print: it may quote the request's secrets, or hold control characters.
std::string RedactAndTruncate(std::string text, const HttpRequest& request, const Options& options) {
  std::vector<std::string> secrets = {BearerToken(options)};
  for (const auto& [name, value] : request.headers) {
    if (name.ends_with("token")) secrets.push_back(value);
  }
  for (const auto& [key, value] : options.values()) {
    if (FindOption(key).type == OptionType::kSecret) secrets.push_back(value);
  }
  for (const std::string& secret : secrets) {
    for (std::size_t at = 0; secret.size() >= 8 && (at = text.find(secret, at)) != std::string::npos; ++at)
      text.replace(at, secret.size(), "***");
  }
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' ' || c == 0x7F; }, ' ');
  text = Trim(text.substr(0, 2000));
  return text.empty() || text.ends_with('.') || text.ends_with('?') ? text : text + ".";
}

// `is_own` says that the reply came from the catalog itself, and not from a proxy.
ErrorCode CodeOfStatus(int status, bool is_own) {
  if (status == 401 || status == 403) return ErrorCode::kPermissionDenied;
  if (status == 501) return ErrorCode::kUnsupported;
  if (!is_own) return ErrorCode::kIo;
  if (status == 400) return ErrorCode::kInvalidArgument;
  if (status == 404) return ErrorCode::kNotFound;
  if (status == 409) return ErrorCode::kAlreadyExists;
  return ErrorCode::kIo;
}

bool IsRetryable(const Call& call, const HttpReply& reply, int status) {
  if (reply.outcome == kNotSent || status == 429) return true;
  return call.repeat == Call::Repeat::kSafe &&
         (reply.outcome == kLost || status == 502 || status == 503 || status == 504);
}

}  // namespace

std::string DatabasePath(std::string_view database) { return "/databases/" + FormEncode(database); }

std::string TablePath(const TableName& name) {
  return DatabasePath(name.database) + "/tables/" + FormEncode(name.table);
}

Api::Api(std::string_view address, std::string warehouse, const Options& options, const Context& context)
    : address_(Checked(address)),
      warehouse_(std::move(warehouse)),
      own_options_(options),
      context_(context),
      authenticate_(AuthenticationFor(options, ParseUrl(address_).value().host)),
      http_(options.Text(option::kRestCaFile),
            std::chrono::milliseconds(options.Number(option::kRestTimeout)), context) {}

const Options& Api::options() {
  const std::scoped_lock lock(configuring_);
  if (options_) return *options_;
  const bool exposed = IsPlainHttpBeyondLoopback(address_) && !own_options_.Flag(option::kRestPlainHttp);
  const auto refuse_to_expose = [&](std::string_view what) {
    Fail(ErrorCode::kInvalidArgument,
         "{} would travel unencrypted between here and {}. Use https://; or, on a network that you trust, "
         "set -o {}=true.",
         what, address_, option::kRestPlainHttp.key);
  };
  const auto is_sent_secret = [](const auto& entry) {
    return entry.first.starts_with(kHeaderStart) || entry.first.starts_with("dlf.");
  };
  if (exposed &&
      (!BearerToken(own_options_).empty() || std::ranges::any_of(own_options_.values(), is_sent_secret)))
    refuse_to_expose("Your token");

  // Fetch the server's configuration. Its overrides win over the session's options, and those over its
  // defaults.
  const Query query = warehouse_.empty() ? Query() : Query{{"warehouse", warehouse_}};
  const json config =
      Exchange(Call::Get("read the catalog's configuration", "", query), "/v1/config", own_options_);
  Options::Map merged = Reading([&] { return TextMap(config, "overrides"); });
  merged.insert(own_options_.values().begin(), own_options_.values().end());
  merged.merge(Reading([&] { return TextMap(config, "defaults"); }));
  if (!merged.contains(option::kRestPrefix.key)) {
    Fail(ErrorCode::kInvalidArgument,
         "The catalog {} gave no prefix for its paths. Name it with --warehouse, or set '{}'.", address_,
         option::kRestPrefix.key);
  }
  if (exposed && Options(merged).Is(option::kDataToken, "true")) refuse_to_expose("The tables' credentials");
  return options_.emplace(std::move(merged));
}

json Api::Send(const Call& call) {
  const Options& merged = options();
  return Exchange(call, Format("/v1/{}{}", FormEncode(merged.Text(option::kRestPrefix)), call.path), merged);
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
    context_.ThrowIfCancelled();
    const json page = Send(call);
    Reading([&] {
      if (!page.contains(key) && !page.contains("nextPageToken"))
        Fail(ErrorCode::kIo, "Cannot {}: the reply of {} has no '{}'. Check the address.", call.what,
             address_, key);
      for (const json& item : Member(page, key, json::array())) take(item);
      call.query["pageToken"] = Member<std::string>(page, "nextPageToken");
    });
    if (!tokens.insert(call.query["pageToken"]).second)
      Fail(ErrorCode::kIo, "Cannot {}: {} gives the same page again and again. Check its logs.", call.what,
           address_);
  } while (!call.query["pageToken"].empty());
}

json Api::Exchange(const Call& call, const std::string& path, const Options& options) {
  HttpRequest plain{call.method, address_ + path};
  char separator = '?';
  for (const auto& [name, value] : call.query) {
    plain.url += Format("{}{}={}", separator, name, FormEncode(value));
    separator = '&';
  }
  for (const auto& [key, value] : options.values()) {
    if (key.starts_with(kHeaderStart)) plain.headers[Lower(key.substr(kHeaderStart.size()))] = value;
  }
  plain.headers["accept"] = "application/json";
  if (!call.body.is_null()) {
    try {
      plain.body = call.body.dump();
    } catch (const json::type_error&) {
      Fail(ErrorCode::kInvalidArgument, "Cannot {}: a name or a value is not UTF-8. Rename it.", call.what);
    }
    plain.headers["content-type"] = "application/json";
  }

  const Stopwatch waited;
  bool warned = false;
  for (Backoff backoff(context_, static_cast<int>(own_options_.Number(option::kRestAttempts)));;) {
    HttpRequest request = plain;
    authenticate_(request, path, call.query);
    HttpReply reply = http_.Send(request);
    json body = reply.outcome == kAnswered ? ObjectIn(reply.body) : json();
    if (reply.status / 100 == 2 && body.is_object() && (!body.empty() || call.method != "GET")) return body;
    // An error code in the body takes precedence over the HTTP status.
    const bool has_code = body.contains("code") && body["code"].is_number_integer() && body["code"] >= 400;
    const int status = has_code ? body["code"].get<int>() : reply.status;
    if (!IsRetryable(call, reply, status)) Throw(call, request, reply, body, status);
    // A few quick failures are routine, so warn only after several, or after some seconds.
    if (backoff.has_attempts_left() && (backoff.attempts() >= 4 || waited.seconds() > 5) &&
        !std::exchange(warned, true)) {
      context_.Warn(Format(
          "Trying again: {} {}.", address_,
          reply.outcome == kAnswered ? Format("answered {}", status) : "does not answer: " + reply.body));
    }
    try {
      if (!backoff.PauseForRetry()) Throw(call, request, reply, body, status);
    } catch (const Error& error) {
      throw Transient(error);
    }
    const int wanted = ParseNumber<int>(reply.headers["retry-after"]).value_or(0);
    if (wanted > 0) context_.Sleep(std::chrono::seconds(std::min(wanted, 60)));
  }
}

void Api::Throw(const Call& call, const HttpRequest& request, const HttpReply& reply, const json& body,
                int status) const {
  const bool may_be_applied = reply.outcome == kLost || (status >= 500 && status != 501) || status / 100 == 2;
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
  const auto text = [&](const char* key) {
    return body.contains(key) && body[key].is_string() ? body[key].get<std::string>() : "";
  };
  // Only an error in the protocol's form is the catalog's own. A proxy's 404 says nothing about a table.
  const bool is_own = body.contains("code") || body.contains("resourceType");
  const ErrorCode code = in_doubt ? ErrorCode::kCommitUnknown : CodeOfStatus(status, is_own);
  std::string_view remedy;
  if (status == 401) {
    remedy = " Set LOCHAN_TOKEN to a token that it accepts. For Alibaba Cloud's DLF, check the access keys.";
  } else if (!is_own && status != 403 && status < 500) {
    remedy = " Check that this is a Paimon REST catalog's address.";
  }
  const auto id = reply.headers.find("x-request-id");
  const std::string said = RedactAndTruncate(text("message"), request, own_options_);
  const Error error(
      code, Format("Cannot {}: the catalog {} answered {}{}.{}{}{}{}", call.what, address_, status,
                   id != reply.headers.end() && status >= 500 ? " to request " + Excerpt(id->second) : "",
                   said.empty() ? "" : " ", said, remedy, doubt));
  if (is_own || status == 501) throw Rejection(error, status, text("resourceType"));
  throw Error(error);
}

// Gives only the error's id, since the JSON library's message could quote a credential.
void Api::FailMalformed(const json::exception& problem) const {
  Fail(ErrorCode::kIo,
       "A reply of the catalog {} does not follow Paimon's protocol (JSON error {}). Check the address.",
       address_, problem.id);
}

}  // namespace lochan::rest
