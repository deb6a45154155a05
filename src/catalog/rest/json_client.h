#pragma once

#include <functional>

#include "base/encoding/json.h"
#include "http/http_client.h"
#include "options/options.h"

/// What the clients of catalogs that speak JSON over HTTP share: Paimon's, Iceberg's and Glue's.
namespace lochan::rest {

using nlohmann::json;

/// A URL's query parameters. Neither names nor values are encoded.
using Query = std::map<std::string, std::string>;

struct Call {
  enum class Repeat : std::uint8_t { kSafe, kUnsafe };

  static Call Get(std::string what, std::string path, Query query = {}) {
    return {std::move(what), "GET", std::move(path), std::move(query)};
  }
  static Call Delete(std::string what, std::string path) {
    return {std::move(what), "DELETE", std::move(path), {}, {}, Repeat::kUnsafe};
  }
  static Call Post(std::string what, std::string path, json body, Repeat repeat) {
    return {std::move(what), "POST", std::move(path), {}, std::move(body), repeat};
  }

  std::string what;  ///< Follows "Cannot" in a message.
  std::string method;
  std::string path;  ///< Encoded.
  Query query;
  json body;
  Repeat repeat = Repeat::kSafe;
  HttpHeaders headers;  ///< By name in lower case.
};

/// An error that the catalog itself gave, in its protocol's form.
class Rejection : public Error {
 public:
  Rejection(const Error& error, int status, std::string type)
      : Error(error), status(status), type(std::move(type)) {}

  int status;
  std::string type;  ///< Paimon's type of resource, or the name of an Iceberg or Glue exception.
};

/// What a reply says has gone wrong.
struct Complaint {
  /// As HTTP means it: 401 for bad credentials, 429 for too many requests.
  int status = 0;
  /// Whether it has the protocol's form. A proxy's 404 says nothing about a table.
  bool is_own = false;
  std::string type;
  std::string message;
};

struct Protocol {
  std::string_view name;           ///< `Paimon's protocol`
  std::string_view a_catalog;      ///< `a Paimon REST catalog`
  std::string_view how_to_log_in;  ///< The remedy for a 401.
  /// `body` is null unless the reply is a JSON object.
  Complaint (*read_complaint)(int status, const json& body);
  std::string (*encode_parameter)(std::string_view text);
};

/// Adds the headers that authenticate a request. `path` is encoded, and without the address's own path.
/// Thread-safe.
using Authenticate = std::function<void(HttpRequest& request, const std::string& path, const Query& query)>;

/// Sends calls to one address. Thread-safe.
class JsonClient {
 public:
  /// Checks the address, and does no I/O. `protocol` must outlive the client.
  JsonClient(std::string_view address, const Protocol& protocol, const Options& options,
             const Context& context);

  const std::string& address() const { return address_; }
  const Options& options() const { return options_; }
  const Context& context() const { return context_; }

  /// Whether requests cross a network unencrypted, without the user having accepted that.
  bool is_exposed() const;
  /// If so, refuses to send `what`: "Your token".
  void RefuseToExpose(std::string_view what) const;

  /// Tries again while that is safe and may help. Throws a Rejection; kCommitUnknown if a call that is not
  /// safe to repeat may have been applied; or another Error. A body that is text is sent as it is.
  json Send(const Call& call, const Authenticate& authenticate);

  /// Runs `read`, which takes a reply apart, and throws kIo if the reply does not follow the protocol.
  template <typename Read>
  auto Reading(const Read& read) const {
    try {
      return read();
    } catch (const json::exception& problem) {
      FailMalformed(problem);
    }
  }

 private:
  HttpRequest RequestFor(const Call& call) const;
  [[noreturn]] void Throw(const Call& call, const HttpRequest& request, const HttpReply& reply,
                          const Complaint& complaint) const;
  [[noreturn]] void FailMalformed(const json::exception& problem) const;

  const std::string address_;
  const Protocol& protocol_;
  const Options options_;
  const Context context_;
  HttpClient http_;
};

/// A member of a JSON object, or `otherwise` if it is absent or null, as the protocols allow.
template <typename T>
T Member(const json& node, const char* key, T otherwise = {}) {
  const auto found = node.find(key);
  return found == node.end() || found->is_null() ? std::move(otherwise) : found->get<T>();
}
/// A map of text, without its null values.
Options::Map TextMap(const json& node, const char* key);
/// Empty unless the member is text.
std::string TextIn(const json& node, const char* key);

/// The option `token`, or else the variable LOCHAN_TOKEN. Empty if neither is set.
std::string BearerToken(const Options& options);
/// The headers that the options `header.*` give.
HttpHeaders HeadersIn(const Options& options);

/// A server sets this key of its configuration to `true` for a client that may not write.
inline constexpr std::string_view kReadOnly = "lochan.read-only";

}  // namespace lochan::rest
