#pragma once

#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "base/tasks/context.h"
#include "http/authorities.h"

namespace lochan {

using HttpHeaders = std::map<std::string, std::string>;

struct HttpRequest {
  std::string method;
  std::string url;
  HttpHeaders headers;
  std::string body;  ///< Only a POST or a PUT has one.
  /// It may be sent twice, and so can use a connection that the server may just have closed.
  bool is_repeatable = false;
  /// It may be large, so it times out only while it moves less than 1 KiB a second.
  bool is_bulk = false;
  /// It goes through no proxy, as a request to the machine's own metadata service must not.
  bool is_direct = false;
};

struct HttpReply {
  enum class Outcome : std::uint8_t {
    kAnswered,
    kNotSent,   ///< There was no connection. A later attempt may succeed.
    kLost,      ///< There was no whole reply, but the request may have arrived.
    kUnusable,  ///< It was not sent, because of its URL or of TLS. Another attempt would fail too.
  };

  Outcome outcome = Outcome::kAnswered;
  int status = 0;
  HttpHeaders headers;  ///< By name in lower case.
  std::string body;     ///< If it was not answered, why not.
};

/// Sends any request but a GET at most once, unless it is repeatable. It follows no redirect, verifies TLS,
/// and keeps connections for later requests. Thread-safe.
class HttpClient {
 public:
  static constexpr std::size_t kMaxReplyBytes = std::size_t{256} << 20;

  /// `timeout` is for each request as a whole. Without `ca_file`, the system's authorities are trusted.
  HttpClient(std::string ca_file, std::chrono::milliseconds timeout, const Context& context)
      : ca_file_(ca_file.empty() ? SystemAuthorities() : std::move(ca_file)),
        timeout_(timeout),
        context_(context) {}

  /// A failure of the network or the server is an outcome. Only a malformed header throws.
  HttpReply Send(const HttpRequest& request);

 private:
  using Handle = std::unique_ptr<void, void (*)(void*)>;

  Handle TakeHandle();

  const std::string ca_file_;
  const std::chrono::milliseconds timeout_;
  const Context context_;
  std::mutex mutex_;
  std::vector<Handle> idle_;
};

}  // namespace lochan
