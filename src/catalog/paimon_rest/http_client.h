#pragma once

#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "base/tasks/context.h"

namespace lochan::rest {

using Headers = std::map<std::string, std::string>;

struct HttpRequest {
  std::string method;
  std::string url;
  Headers headers;
  std::string body;
};

struct HttpReply {
  enum class Outcome : std::uint8_t {
    kAnswered,
    kNotSent,   ///< There was no connection.
    kLost,      ///< The request may have arrived.
    kHopeless,  ///< It was not sent, and another try would fare no better.
  };

  Outcome outcome = Outcome::kAnswered;
  int status = 0;
  Headers headers;   ///< By name in lower case.
  std::string body;  ///< If it was not answered, why not.
};

/// Sends any request but a GET at most once. It follows no redirect, verifies TLS, and keeps connections for
/// later requests. Thread-safe.
class HttpClient {
 public:
  static constexpr std::size_t kMaxReplyBytes = std::size_t{256} << 20;

  HttpClient(std::string ca_file, std::chrono::milliseconds timeout, const Context& context)
      : ca_file_(std::move(ca_file)), timeout_(timeout), context_(context) {}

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

}  // namespace lochan::rest
