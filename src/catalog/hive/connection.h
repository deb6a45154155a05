#pragma once

#include <chrono>
#include <memory>

#include "base/tasks/context.h"
#include "catalog/hive/thrift.h"

namespace lochan::hive {

struct Endpoint {
  std::string host;
  std::uint16_t port;
};

/// Of `thrift://host:port`, or of several such with commas between.
std::vector<Endpoint> ParseEndpoints(std::string_view address);

struct Reply {
  bool is_failure = false;  ///< One that the interface does not declare. Field 1 is its message.
  Thrift body;
};

/// A socket that carries one call at a time. Failures are kIo, kCorrupt or kCancelled, with a message that is
/// a clause; after one, the connection is of no more use.
class Connection {
 public:
  /// `timeout` is for connecting, and then for each call as a whole.
  Connection(const Endpoint& endpoint, std::chrono::milliseconds timeout, const Context& context);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;

  /// Whether the server has hung up since the last call.
  bool IsStale() const;
  Reply Call(std::string_view method, const Thrift& arguments);

 private:
  class Socket;

  std::shared_ptr<Socket> socket_;
  std::shared_ptr<apache::thrift::protocol::TProtocol> protocol_;
  std::int32_t sequence_ = 0;
};

}  // namespace lochan::hive
