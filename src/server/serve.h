#pragma once

#include <functional>
#include <string>
#include <vector>

#include "lochan/lake.h"

/// A Paimon and Iceberg REST catalog on top of the SQL catalog.
namespace lochan::server {

/// The flags of `lochan serve`. An empty one was not given.
struct Settings {
  std::string listen = "127.0.0.1:8181";
  std::string token_file;
  std::string tls_certificate;
  std::string tls_key;
  bool allow_plain_http = false;
  std::vector<std::string> allowed_prefixes;
  std::string role;
  std::string sts_endpoint;
  int credential_seconds = 3600;
};

struct Milestones {
  std::function<void()> checked;  ///< The settings are good.
  std::function<void(const std::string& url)> ready;
};

/// Serves until the cancellation of `lake` is requested. The module points to it as `kLochanServe`.
using Serve = void(const LakeOptions& lake, const Settings& settings, const Milestones& milestones);

}  // namespace lochan::server
