#include "catalog/hive/connection.h"

#include <fcntl.h>
#include <poll.h>
#include <thrift/protocol/TBinaryProtocol.h>
#include <thrift/transport/TBufferTransports.h>
#include <thrift/transport/TSocket.h>
#include <unistd.h>

#include <algorithm>
#include <mutex>
#include <utility>

#include "base/clock.h"
#include "base/errors.h"
#include "base/text.h"
#include "http/url.h"
#include "options/hive_options.h"

namespace lochan::hive {
namespace {

namespace thrift = apache::thrift;
using thrift::protocol::TProtocolException;
using thrift::transport::TTransportException;

constexpr int kMaxReplyBytes = 256 << 20;
constexpr int kMaxReplyValues = 5'000'000;
constexpr int kMaxReplyDepth = 32;

// A cancelled job still has locks to release, so a call is given up only once it has taken this long.
constexpr std::chrono::milliseconds kCancelGrace{5000};
constexpr int kPollMillis = 100;

[[noreturn]] void FailReplyTooLarge() {
  Fail(ErrorCode::kCorrupt, "its reply is larger than {} MiB or {} values", kMaxReplyBytes >> 20,
       kMaxReplyValues);
}

[[noreturn]] void FailToDecode(const TProtocolException& problem) {
  switch (problem.getType()) {
    case TProtocolException::NEGATIVE_SIZE:
    case TProtocolException::SIZE_LIMIT:
      FailReplyTooLarge();
    case TProtocolException::DEPTH_LIMIT:
      Fail(ErrorCode::kCorrupt, "its reply nests more than {} deep", kMaxReplyDepth);
    default:
      Fail(ErrorCode::kCorrupt, "its reply is not plain binary Thrift");
  }
}

[[noreturn]] void FailToTransfer(const TTransportException& problem) {
  // That is how libthrift reports its size limit. The socket reports a real end of the stream itself.
  if (problem.getType() == TTransportException::END_OF_FILE) FailReplyTooLarge();
  // libthrift puts the name of a system call before the system's message.
  const std::string_view message = problem.what();
  std::string_view cause = Trim(message.substr(message.rfind(':') + 1));
  if (cause.ends_with('.')) cause.remove_suffix(1);
  Fail(ErrorCode::kIo, "{}", cause);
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
           "The address of a Hive metastore is malformed. Write thrift://HOST:PORT, with commas between "
           "several.");
    }
    endpoints.emplace_back(url->host, url->port.value_or(kDefaultPort));
  }
  return endpoints;
}

// libthrift's time limits are for each system call, and its waits cannot be cancelled. This socket adds
// cancellation, and limits the time and the bytes of a whole call.
class Connection::Socket final : public thrift::transport::TSocket {
 public:
  Socket(const Endpoint& endpoint, std::chrono::milliseconds timeout, const Context& context)
      : TSocket(endpoint.host, endpoint.port), timeout_(timeout), context_(context) {
    setLinger(false, 0);
    setSendTimeout(kPollMillis);
  }

  // TSocket would call shutdown(), which in a forked process would also end the parent's connection.
  ~Socket() override {
    if (socket_ >= 0) ::close(std::exchange(socket_, -1));
  }

  // Makes several short attempts, so as to notice a cancellation between them.
  void Connect() {
    while (!isOpen()) {
      ThrowIfOverdue();
      const std::chrono::milliseconds left = std::min(timeout_ - call_.elapsed(), kCancelGrace);
      setConnTimeout(static_cast<int>(std::max<std::int64_t>(left.count(), 1)));
      try {
        open();
      } catch (const TTransportException& problem) {
        // Only the message tells these from a refusal. poll() fails when a signal arrives.
        const std::string_view message = problem.what();
        if (!message.contains("timed out") && !message.contains("POLL")) FailToTransfer(problem);
      }
    }
    fcntl(socket_, F_SETFD, FD_CLOEXEC);
  }

  void StartCall() {
    call_ = {};
    received_ = 0;
  }

  bool IsReady(std::int16_t events, int wait_millis) const {
    pollfd watched{socket_, events, 0};
    return poll(&watched, 1, wait_millis) > 0;
  }

  std::uint32_t read(std::uint8_t* bytes, std::uint32_t room) override {
    Await(POLLIN);
    const std::uint32_t count = TSocket::read(bytes, room);
    if (count == 0) Fail(ErrorCode::kIo, "it hung up");
    received_ += count;
    if (received_ > kMaxReplyBytes) FailReplyTooLarge();
    return count;
  }

  void write(const std::uint8_t* bytes, std::uint32_t count) override {
    for (std::uint32_t sent = 0; sent < count;) {
      Await(POLLOUT);
      sent += write_partial(bytes + sent, count - sent);
    }
  }

 private:
  void ThrowIfOverdue() const {
    if (call_.elapsed() >= kCancelGrace) context_.ThrowIfCancelled();
    if (call_.elapsed() > timeout_) {
      Fail(ErrorCode::kIo, "it did not answer within '{}', which is {} ms", option::kHiveTimeout.key,
           timeout_.count());
    }
  }

  void Await(std::int16_t events) const {
    do {
      ThrowIfOverdue();
    } while (!IsReady(events, kPollMillis));
  }

  const std::chrono::milliseconds timeout_;
  const Context context_;
  Stopwatch call_;
  std::int64_t received_ = 0;
};

Connection::Connection(const Endpoint& endpoint, std::chrono::milliseconds timeout, const Context& context)
    : socket_(std::make_shared<Socket>(endpoint, timeout, context)) {
  // libthrift would print each failure to stderr before it throws.
  static std::once_flag silenced;
  std::call_once(silenced, [] { thrift::GlobalOutput.setOutputFunction([](const char* /*message*/) {}); });
  socket_->Connect();

  constexpr std::uint32_t kBufferBytes = 64 << 10;
  const auto limits = std::make_shared<thrift::TConfiguration>(kMaxReplyBytes);
  limits->setRecursionLimit(kMaxReplyDepth + 1);  // libthrift also counts the reply itself.
  protocol_ = std::make_shared<thrift::protocol::TBinaryProtocol>(
      std::make_shared<thrift::transport::TBufferedTransport>(socket_, kBufferBytes, limits), kMaxReplyBytes,
      kMaxReplyValues, /*strict_read=*/true, /*strict_write=*/true);
}

bool Connection::IsStale() const {
  std::uint32_t wanted = 1;
  const bool has_unread_bytes = protocol_->getTransport()->borrow(nullptr, &wanted) != nullptr;
  return has_unread_bytes || socket_->IsReady(POLLIN, 0);
}

Reply Connection::Call(std::string_view method, const Thrift& arguments) try {
  socket_->StartCall();
  protocol_->writeMessageBegin(std::string(method), thrift::protocol::T_CALL, ++sequence_);
  arguments.Write(*protocol_);
  protocol_->writeMessageEnd();
  protocol_->getTransport()->flush();

  std::string answered_method;
  thrift::protocol::TMessageType kind = apache::thrift::protocol::T_CALL;
  std::int32_t sequence = 0;
  protocol_->readMessageBegin(answered_method, kind, sequence);
  const bool is_failure = kind == thrift::protocol::T_EXCEPTION;
  if ((kind != thrift::protocol::T_REPLY && !is_failure) || answered_method != method ||
      sequence != sequence_)
    Fail(ErrorCode::kCorrupt, "its reply is to another call");
  Reply reply{is_failure, Thrift::ReadStruct(*protocol_, kMaxReplyValues)};
  protocol_->readMessageEnd();
  protocol_->getTransport()->readEnd();
  return reply;
} catch (const TProtocolException& problem) {
  FailToDecode(problem);
} catch (const TTransportException& problem) {
  FailToTransfer(problem);
}

}  // namespace lochan::hive
