#pragma once

#include "session/attached_catalog.h"

namespace lochan::server {

/// The locations that clients may name: those in the warehouse, and below the prefixes that the operator
/// allows.
class Boundary {
 public:
  Boundary(const std::string& warehouse, const std::vector<std::string>& allowed_prefixes);

  /// Checks that a file or a directory which a client has named is inside the boundary, and not the catalog's
  /// own. Returns it as a path, with its links resolved.
  std::string Allowed(const std::string& given) const;
  /// The same for a location, which is also checked as a LOCATION is.
  std::string Checked(const AttachedCatalog& home, const std::string& given) const;

  /// Refuses a table's option that would have writers put its files where they may not go.
  void CheckOption(const AttachedCatalog& home, const std::string& key, const std::string& value) const;

  /// Storage that refuses a path which leads out of the boundary, by a link too.
  std::shared_ptr<Storage> Guarding(std::shared_ptr<Storage> storage) const;

 private:
  const std::string* RootOf(std::string_view path) const;

  std::vector<std::string> roots_;
};

/// Storage that refuses any path outside `directory`. Clients write a table's own files, so the paths in
/// those files are as untrusted as a request.
std::shared_ptr<Storage> Confined(std::shared_ptr<Storage> storage, std::string directory);

}  // namespace lochan::server
