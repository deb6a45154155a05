#pragma once

#include "server/protocol.h"
#include "server/request_memory.h"
#include "server/serve.h"

namespace lochan::server {

/// Admits requests, passes each to its route, and logs and counts them. Thread-safe.
class Service {
 public:
  /// Checks the settings, and does not connect yet.
  Service(const LakeOptions& lake, const Settings& settings);

  /// Throws if the catalog's database cannot be read.
  void CheckCatalog();

  Reply Answer(const Request& request);

 private:
  /// What is known of a request, for the log.
  struct Trace {
    std::string_view route = "other";
    Caller caller;
  };

  Reply Dispatch(Protocol& protocol, const Request& request, Trace& trace);
  Reply Health();

  const Access access_;
  SessionPool quick_;
  /// A separate pool for requests that may wait for a table's lock. They must not use up the sessions that
  /// the holder needs in order to release the lock.
  SessionPool slow_;
  Shared shared_;
  const std::unique_ptr<Protocol> paimon_;
  const std::unique_ptr<Protocol> iceberg_;
  RequestMemory memory_;
};

}  // namespace lochan::server
