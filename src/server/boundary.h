#pragma once

#include "session/session.h"

namespace lochan::server {

/// The locations that clients may name: those in the warehouse, and below the prefixes that the operator
/// allows.
class Boundary {
 public:
  Boundary(const std::string& warehouse, const std::vector<std::string>& allowed_prefixes);

  /// Checks a location that a client gave, as a LOCATION is checked too, and returns it as a path.
  std::string Checked(const Session& session, const std::string& given) const;

  /// Refuses a table's option that would have writers put its files where they may not go.
  void CheckOption(const Session& session, const std::string& key, const std::string& value) const;

 private:
  std::vector<std::string> roots_;
};

/// Storage that refuses any path outside `directory`. Clients write a table's own files, so the paths in
/// those files are as untrusted as a request.
std::shared_ptr<Storage> Confined(std::shared_ptr<Storage> storage, std::string directory);

}  // namespace lochan::server
