#pragma once

#include <span>

#include "base/encoding/json.h"
#include "server/access.h"
#include "server/boundary.h"
#include "server/failure.h"
#include "server/metrics.h"
#include "server/session_pool.h"
#include "server/vendor.h"

namespace lochan::server {

using nlohmann::json;

/// What all requests share.
struct Shared {
  Boundary boundary;
  std::unique_ptr<Vendor> vendor;  ///< Null unless credentials are vended.
  Metrics metrics;
};

/// A request whose token allows it.
struct Admitted {
  Shared& shared;
  Caller caller;
  /// The parts of the path that name something, decoded: the database first, and then the table.
  std::vector<std::string> names;
  Options::Map query;
  json body;

  /// From the query, or else the body. Empty if it is in neither.
  std::string Parameter(const char* key) const;
  /// How many items a page may have, by the parameter `key`.
  std::int64_t PageSize(const char* key) const;
  /// Refuses a parameter `warehouse` that is a path, and not that of the server's. Any plain name will do.
  void CheckWarehouse(const std::string& own) const;
  /// What the client must know of its token.
  json Overrides() const;
  /// Keys that reach only this directory, with the caller's rights. There must be a vendor.
  TemporaryKeys Vend(const AttachedCatalog& home, const std::string& directory) const;
};

enum class Work : std::uint8_t { kRead, kWrite, kSlowWrite };

/// What a method and a path ask for.
struct Route {
  std::string_view name;  ///< For the metrics. It must be a literal.
  Work work = Work::kRead;
  std::vector<std::string> names;
  std::function<Reply(Admitted&, SessionPool&)> answer;
};

/// One of the protocols that the server speaks. Thread-safe.
class Protocol {
 public:
  virtual ~Protocol() = default;

  virtual std::string_view name() const = 0;
  /// Throws a Failure if there is none.
  virtual Route FindRoute(std::string_view method, std::string_view path) = 0;
  virtual int StatusOf(ErrorCode code, std::string_view method) const = 0;
  /// The body of an error reply.
  virtual json Describe(const Failure& failure) const = 0;
};

/// If the parts of a path match the pattern, returns those that stand at a `*` or a `{name}`, decoded.
std::optional<std::vector<std::string>> NamesIn(std::span<const std::string_view> parts,
                                                std::string_view pattern);

std::string TextOf(const json& node);

}  // namespace lochan::server
