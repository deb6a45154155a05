#pragma once

#include <chrono>

#include "base/tasks/context.h"
#include "catalog/hive/thrift.h"

namespace lochan::hive {

struct Endpoint {
  std::string host;
  std::uint16_t port;
};

/// Of `thrift://host:port`, or of several such with commas between.
std::vector<Endpoint> ParseEndpoints(std::string_view address);

/// A socket that carries one call at a time. Failures are kIo, kCorrupt or kCancelled, with a message that is
/// a clause; after one, the connection is of no more use.
class Connection {
 public:
  /// `timeout` is for connecting, and then for each call as a whole.
  Connection(const Endpoint& endpoint, std::chrono::milliseconds timeout, const Context& context);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  /// Whether the server has hung up since the last call.
  bool IsStale() const;
  Reply Call(std::string_view method, const Thrift& arguments);

 private:
  void Connect(const Endpoint& endpoint);
  void Close();
  void Await(std::int16_t events) const;
  void Send(std::string_view bytes) const;
  void Receive(std::size_t count, std::string& out);

  std::chrono::milliseconds timeout_;
  Context context_;
  int socket_ = -1;
  std::int32_t sequence_ = 0;
  std::chrono::steady_clock::time_point started_;
  std::string buffer_;
  std::string_view unread_;  // In `buffer_`.
};

}  // namespace lochan::hive
