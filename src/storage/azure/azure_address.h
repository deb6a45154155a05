#pragma once

#include <string>
#include <string_view>

#include "options/options.h"

namespace lochan::azure {

/// The parts of a path.
struct Address {
  explicit Address(std::string_view path);

  std::string container;
  std::string account;  ///< Empty for an `az://` path.
  std::string cloud;    ///< Such as `core.windows.net`.
  std::string key;
};

/// As StoreType::canonical. It accepts only Azure's own hosts, since a path may come from a table's metadata,
/// and the user's token goes to the host that it names.
std::string CanonicalPath(std::string_view rest);

/// How to reach one storage account, from the options and the environment.
struct Account {
  std::string name;
  std::string endpoint;
  /// At most one of the two is set. With neither, Azure's default credentials are used.
  std::string key;
  std::string sas_token;

  static std::string NameOf(const Address& address, const Options& options);
  static Account Of(const Address& address, const Options& options);
};

}  // namespace lochan::azure
