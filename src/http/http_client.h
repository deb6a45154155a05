#pragma once

#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "base/tasks/context.h"

namespace lochan {

using HttpHeaders = std::map<std::string, std::string>;

struct HttpRequest {
  std::string method;
  std::string url;
  HttpHeaders headers;
  std::string body;  ///< Only a POST has one.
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

/// Sends any request but a GET at most once. It follows no redirect, verifies TLS, and keeps connections for
/// later requests. Thread-safe.
class HttpClient {
 public:
  static constexpr std::size_t kMaxReplyBytes = std::size_t{256} << 20;

  /// `timeout` is for each request as a whole. Without `ca_file`, libcurl's default authorities are trusted.
  HttpClient(std::string ca_file, std::chrono::milliseconds timeout, const Context& context)
      : ca_file_(std::move(ca_file)), timeout_(timeout), context_(context) {}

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
