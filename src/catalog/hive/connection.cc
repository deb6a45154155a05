#include "catalog/hive/connection.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <utility>

#include "base/errors.h"
#include "base/text.h"
#include "http/url.h"
#include "options/hive_options.h"

namespace lochan::hive {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

[[noreturn]] void FailWith(int problem) {
  Fail(ErrorCode::kIo, "{}", std::generic_category().message(problem));
}

}  // namespace

std::vector<Endpoint> ParseEndpoints(std::string_view address) {
  constexpr std::uint16_t kDefaultPort = 9083;
  std::vector<Endpoint> endpoints;
  for (const std::string_view text : Split(address, ',')) {
    const auto url = ParseUrl(Trim(text));
    // The text is not repeated: it may hold a password.
    if (!url || url->scheme != "thrift" || url->user || url->path != "/" || url->query || url->fragment) {
      Fail(ErrorCode::kInvalidArgument,
           "The address of a Hive metastore is malformed. "
           "Write thrift://HOST:PORT, with commas between several.");
    }
    endpoints.emplace_back(url->host, url->port.value_or(kDefaultPort));
  }
  return endpoints;
}

Connection::Connection(const Endpoint& endpoint, std::chrono::milliseconds timeout, const Context& context)
    : timeout_(timeout), context_(context), buffer_(std::size_t{64} << 10, '\0') {
  Connect(endpoint);
  const int on = 1;
  setsockopt(socket_, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
}

Connection::~Connection() { Close(); }

void Connection::Close() {
  if (socket_ >= 0) close(std::exchange(socket_, -1));
}

void Connection::Connect(const Endpoint& endpoint) {
  const addrinfo wanted{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int problem =
          getaddrinfo(endpoint.host.c_str(), std::to_string(endpoint.port).c_str(), &wanted, &found);
      problem != 0)
    Fail(ErrorCode::kIo, "{}", gai_strerror(problem));
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, freeaddrinfo);
  for (const addrinfo* each = found; socket_ < 0; each = each->ai_next) {
    try {
      started_ = Clock::now();
      socket_ = socket(each->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
      if (socket_ < 0 || (connect(socket_, each->ai_addr, each->ai_addrlen) != 0 && errno != EINPROGRESS))
        FailWith(errno);
      Await(POLLOUT);
      int problem = 0;
      socklen_t size = sizeof problem;
      getsockopt(socket_, SOL_SOCKET, SO_ERROR, &problem, &size);
      if (problem != 0) FailWith(problem);
    } catch (const Error& error) {
      Close();
      if (each->ai_next == nullptr || error.code() == ErrorCode::kCancelled) throw;
    }
  }
}

bool Connection::IsStale() const {
  pollfd watched{socket_, POLLIN, 0};
  return !unread_.empty() || poll(&watched, 1, 0) != 0;
}

// A cancelled job still has locks to release, so only a call that drags on is given up.
void Connection::Await(std::int16_t events) const {
  pollfd watched{socket_, events, 0};
  do {
    const auto waited = Clock::now() - started_;
    if (waited > 5s) context_.ThrowIfCancelled();
    if (waited > timeout_) {
      Fail(ErrorCode::kIo, "it did not answer within '{}', which is {} ms", option::kHiveTimeout.key,
           timeout_.count());
    }
  } while (poll(&watched, 1, 100) <= 0);
}

void Connection::Send(std::string_view bytes) const {
  while (!bytes.empty()) {
    Await(POLLOUT);
    const ssize_t sent = send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EAGAIN && errno != EINTR) FailWith(errno);
    bytes.remove_prefix(std::max<ssize_t>(sent, 0));
  }
}

void Connection::Receive(std::size_t count, std::string& out) {
  while (count > 0) {
    if (unread_.empty()) {
      Await(POLLIN);
      const ssize_t size = recv(socket_, buffer_.data(), buffer_.size(), 0);
      if (size == 0) Fail(ErrorCode::kIo, "it hung up");
      if (size < 0 && errno != EAGAIN && errno != EINTR) FailWith(errno);
      unread_ = std::string_view(buffer_).substr(0, std::max<ssize_t>(size, 0));
    }
    const std::string_view part = unread_.substr(0, count);
    out += part;
    unread_.remove_prefix(part.size());
    count -= part.size();
  }
}

Reply Connection::Call(std::string_view method, const Thrift& arguments) {
  started_ = Clock::now();
  Send(arguments.EncodeCall(method, ++sequence_));
  return DecodeReply([this](std::size_t count, std::string& out) { Receive(count, out); }, method, sequence_);
}

}  // namespace lochan::hive
