#pragma once

#include "base/errors.h"
#include "catalog/paimon_rest/authentication.h"
#include "catalog/paimon_rest/protocol.h"

namespace lochan::rest {

struct Call {
  enum class Repeat : std::uint8_t { kSafe, kUnsafe };

  static Call Get(std::string what, std::string path, Query query = {}) {
    return {std::move(what), "GET", std::move(path), std::move(query)};
  }
  static Call Delete(std::string what, std::string path) {
    return {std::move(what), "DELETE", std::move(path), {}, {}, Repeat::kUnsafe};
  }
  static Call Post(std::string what, std::string path, json body, Repeat repeat) {
    return {std::move(what), "POST", std::move(path), {}, std::move(body), repeat};
  }

  std::string what;  ///< Follows "Cannot" in a message.
  std::string method;
  std::string path;  ///< Encoded. It follows the prefix.
  Query query;
  json body;
  Repeat repeat = Repeat::kSafe;
};

/// An error that the catalog itself gave, in the protocol's form.
class Rejection : public Error {
 public:
  Rejection(const Error& error, int status, std::string resource_type)
      : Error(error), status(status), resource_type(std::move(resource_type)) {}

  int status;
  std::string resource_type;
};

/// Requests to a REST catalog. The first one asks for its configuration. Thread-safe.
class Api {
 public:
  /// Checks the address and the options, and does no I/O. `warehouse` is the catalog's name, or empty.
  Api(std::string_view address, std::string warehouse, const Options& options, const Context& context);

  const Context& context() const { return context_; }
  const Options& own_options() const { return own_options_; }
  /// The catalog's defaults, overridden by the session's options, and those by the catalog's overrides.
  const Options& options();

  /// Tries again while that is safe and may help. Throws a Rejection; kCommitUnknown if a call that is not
  /// safe to repeat may have been applied; or another Error.
  json Send(const Call& call);
  /// Nothing if the catalog says that it does not exist.
  std::optional<json> Find(const Call& call);
  /// Passes on each item of the list `key`, over all pages.
  void ForEachItem(Call call, const char* key, const std::function<void(const json&)>& take);

  /// Runs `read`, which takes a reply apart, and throws kIo if the reply does not follow the protocol.
  template <typename Read>
  auto Reading(const Read& read) const {
    try {
      return read();
    } catch (const json::exception& problem) {
      FailMalformed(problem);
    }
  }

 private:
  json Exchange(const Call& call, const std::string& path, const Options& options);
  [[noreturn]] void Throw(const Call& call, const HttpRequest& request, const HttpReply& reply,
                          const json& body, int status) const;
  [[noreturn]] void FailMalformed(const json::exception& problem) const;

  const std::string address_;
  const std::string warehouse_;
  const Options own_options_;
  const Context context_;
  const Authenticate authenticate_;
  HttpClient http_;
  std::mutex configuring_;
  std::optional<Options> options_;
};

std::string DatabasePath(std::string_view database);
std::string TablePath(const TableName& name);

}  // namespace lochan::rest
