#include "server/http_server.h"

#define CPPHTTPLIB_OPENSSL_SUPPORT
#define CPPHTTPLIB_LISTEN_BACKLOG 1024
#define CPPHTTPLIB_KEEPALIVE_TIMEOUT_CHECK_INTERVAL_USECOND 200000
#include <httplib.h>

#include "base/errors.h"
#include "base/text.h"
#include "http/loopback.h"
#include "http/url.h"
#include "server/failure.h"

namespace lochan::server {
namespace {

constexpr int kMaxConnections = 1024;
constexpr int kIdleSeconds = 15;
constexpr int kSilentSeconds = 30;

// Gives each connection a thread, because httplib's pool can leave a new connection waiting behind idle ones.
class ThreadEach final : public httplib::TaskQueue {
 public:
  bool enqueue(std::function<void()> connection) override {
    std::unique_lock lock(mutex_);
    ended_.wait(lock, [&] { return open_ < kMaxConnections; });
    try {
      std::thread([this, connection = std::move(connection)] {
        connection();
        std::unique_lock ending(mutex_);
        --open_;
        std::notify_all_at_thread_exit(ended_, std::move(ending));
      }).detach();
    } catch (const std::system_error&) {
      return false;
    }
    ++open_;
    return true;
  }

  void shutdown() override {
    std::unique_lock lock(mutex_);
    ended_.wait(lock, [&] { return open_ == 0; });
  }

 private:
  std::mutex mutex_;
  std::condition_variable ended_;
  int open_ = 0;
};

std::string ReadBody(const httplib::Request& request, const httplib::Response& response,
                     const httplib::ContentReader& reader) {
  if (request.is_multipart_form_data()) throw Failure(415, "A request's body must be JSON.");
  std::string body;
  bool fits = true;
  const bool read = reader([&](const char* bytes, std::size_t size) {
    fits = fits && body.size() + size <= kMaxBodyBytes;
    if (fits) body.append(bytes, size);
    return true;
  });
  if (!fits || response.status == 413) {
    throw Failure(
        413, Format("A request's body has at most {} MiB. Send fewer items at a time.", kMaxBodyBytes >> 20));
  }
  if (!read) throw Failure(400, "The request's body was cut short, or is in an encoding that lochan lacks.");
  return body;
}

}  // namespace

Address::Address(std::string_view text) {
  const auto url = ParseUrl(Format("http://{}", text));
  if (!url || !url->port || text.find_first_of("@/?#") != std::string_view::npos)
    Fail(ErrorCode::kInvalidArgument, "--listen cannot be {}. Write HOST:PORT, as in 127.0.0.1:8181.",
         Excerpt(text));
  host = url->host;
  port = *url->port;
}

bool Address::is_loopback() const { return IsLoopback(host); }

struct HttpServer::State {
  void Answer(const httplib::Request& from, httplib::Response& to, const httplib::ContentReader* reader,
              int refused = 0) const {
    Reply reply = handler({from.remote_addr, from.method, from.target,
                           [&](const char* name) { return from.get_header_value(name); },
                           [&] { return reader != nullptr ? ReadBody(from, to, *reader) : ""; }, refused});
    to.status = reply.status;
    to.set_content(std::move(reply.body), reply.type);
    for (const auto& [name, value] : reply.headers) to.set_header(name, value);
  }

  Handler handler;
  std::unique_ptr<httplib::Server> server;
  bool tls = false;
  std::atomic<bool> stopping = false;
};

HttpServer::HttpServer(const std::string& certificate, const std::string& key, Handler handler)
    : state_(new State{std::move(handler), nullptr, !certificate.empty()}) {
  using enum httplib::Server::HandlerResponse;
  State* state = state_.get();
  // The empty password keeps OpenSSL from asking the terminal for one.
  state->server = state->tls ? std::make_unique<httplib::SSLServer>(certificate.c_str(), key.c_str(), nullptr,
                                                                    nullptr, "")
                             : std::make_unique<httplib::Server>();
  httplib::Server& server = *state->server;
  if (!server.is_valid()) {
    Fail(ErrorCode::kInvalidArgument,
         "Cannot use the certificate {} with the key {}. Give readable PEM files that belong together, and a "
         "key without a password.",
         certificate, key);
  }

  server.new_task_queue = [] { return new ThreadEach; };
  // A body that is somewhat too large is read to its end, so that its client gets to hear why it is refused.
  server.set_tcp_nodelay(true).set_payload_max_length(4 * kMaxBodyBytes);
  server.set_keep_alive_max_count(1'000'000).set_keep_alive_timeout(kIdleSeconds);
  server.set_read_timeout(kSilentSeconds).set_write_timeout(kSilentSeconds);
  // The library's default would let a second server share the port.
  server.set_socket_options([](socket_t socket) {
    const int on = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  });

  // The library would match a decoded path with a regular expression, so all requests take one route.
  server.set_pre_routing_handler([](const httplib::Request& request, httplib::Response&) {
    auto& changed = const_cast<httplib::Request&>(request);
    changed.path = "/";
    changed.ranges.clear();
    // After a DELETE without a length, httplib would take the next request for the rest of the body.
    if (!request.has_header("Content-Length") && !request.has_header("Transfer-Encoding"))
      changed.set_header("Content-Length", "0");
    return Unhandled;
  });

  const httplib::Server::Handler plain = [state](const auto& request, auto& response) {
    state->Answer(request, response, nullptr);
  };
  const httplib::Server::HandlerWithContentReader with_body = [state](const auto& request, auto& response,
                                                                      const auto& reader) {
    state->Answer(request, response, &reader);
  };
  server.Get("/", plain).Options("/", plain);
  server.Post("/", with_body).Delete("/", with_body).Put("/", with_body).Patch("/", with_body);

  // Requests that httplib itself refuses also go to the handler, to be logged and answered in the protocol's
  // form.
  server.set_error_handler(httplib::Server::HandlerWithResponse(
      [state](const httplib::Request& request, httplib::Response& response) {
        if (!response.body.empty()) return Unhandled;
        const_cast<httplib::Request&>(request).ranges.clear();
        state->Answer(request, response, nullptr, response.status);
        return Handled;
      }));
  // While stopping, close each connection after its reply. A client that never pauses would otherwise keep
  // the server running.
  server.set_post_routing_handler([state](const httplib::Request&, httplib::Response& response) {
    if (state->stopping && response.headers.erase("Keep-Alive") > 0)
      response.set_header("Connection", "close");
  });
}

HttpServer::~HttpServer() = default;

std::string HttpServer::Bind(const Address& address) {
  httplib::Server& server = *state_->server;
  const std::string host = EqualsIgnoreCase(address.host, "localhost") ? "127.0.0.1" : address.host;
  const std::string shown = address.host.contains(':') ? "[" + address.host + "]" : address.host;
  errno = 0;
  int port = -1;
  if (address.port == 0) {
    port = server.bind_to_any_port(host);
  } else if (server.bind_to_port(host, address.port)) {
    port = address.port;
  }
  if (port < 0) {
    Fail(ErrorCode::kIo, "Cannot listen on {}:{}: {}. Choose another address with --listen.", shown,
         address.port, errno != 0 ? std::generic_category().message(errno) : "no such host");
  }
  return Format("{}://{}:{}", state_->tls ? "https" : "http", shown, port);
}

void HttpServer::Run() {
  if (!state_->server->listen_after_bind())
    Fail(ErrorCode::kIo, "The server can no longer accept connections. Start it again.");
}

void HttpServer::Stop() {
  state_->stopping = true;
  state_->server->wait_until_ready();
  state_->server->stop();
}

}  // namespace lochan::server
