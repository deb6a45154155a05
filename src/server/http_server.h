#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

namespace lochan::server {

inline constexpr std::size_t kMaxBodyBytes = std::size_t{16} << 20;

struct Address {
  /// From `HOST:PORT` or `[HOST]:PORT`.
  explicit Address(std::string_view text);
  bool is_loopback() const;

  std::string host;
  int port = 0;
};

struct Request {
  std::string peer;
  std::string method;
  std::string target;                                   ///< The path and query, still encoded.
  std::function<std::string(const char* name)> header;  ///< Empty if it is absent.
  /// Reads the body, once. Throws a Failure.
  std::function<std::string()> read_body;
  /// If not 0, the request broke a rule of HTTP or a limit, and is to get this status.
  int refused = 0;
};

struct Reply {
  int status = 200;
  std::string body;
  std::string type = "application/json";
  std::map<std::string, std::string> headers;
};

/// HTTP/1.1, with a thread for each connection, so that idle ones hold up no other.
class HttpServer {
 public:
  /// Must not throw.
  using Handler = std::function<Reply(const Request&)>;

  /// Without a certificate's file it has no TLS.
  HttpServer(const std::string& certificate, const std::string& key, Handler handler);
  ~HttpServer();

  /// Starts listening, and returns the URL. Connections are queued until Run().
  std::string Bind(const Address& address);
  /// Returns after Stop(), when every request has its reply.
  void Run();
  /// Call from another thread, once Run() has been called or is sure to be.
  void Stop();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace lochan::server
