#pragma once

#include <stdexcept>
#include <string>

namespace lochan::server {

/// An error reply. Clients take a 404 for "it is not there" and a 409 about a table or database for "the name
/// is taken", so these come only from a Failure, never from another error.
struct Failure : std::runtime_error {
  Failure(int status, const std::string& message, std::string type = "", std::string resource_name = "")
      : std::runtime_error(message),
        status(status),
        type(std::move(type)),
        resource_name(std::move(resource_name)) {}

  int status;
  std::string type;  ///< Paimon's type of resource, or the name of Iceberg's exception.
  std::string resource_name;
};

}  // namespace lochan::server
