#pragma once

#include <aws/core/http/HttpRequest.h>

#include "storage/gcs/google_token.h"
#include "storage/s3/s3_settings.h"

namespace lochan {

/// Turns the SDK's unsigned S3 requests into those of Cloud Storage's XML interface. That interface takes
/// S3's signature too, but then refuses Google's own headers, and create-only needs one. Thread-safe.
class GcsDialect {
 public:
  /// Does no I/O.
  GcsDialect(const S3Settings& settings, const Options& options, const Context& context);

  /// Call it before each request. It renews the token if that is due, and gives it. Empty without one.
  std::string PrepareToken();
  void NoteRefusal(const std::string& token);
  bool is_anonymous() const;

  void Translate(Aws::Http::HttpRequest& request) const;

  /// As Storage::ListSoftDeleted(). Only the JSON interface lists them, and that takes no HMAC key.
  std::optional<std::vector<std::string>> ListSoftDeleted(const std::string& prefix);

 private:
  void SignWithHmacKey(Aws::Http::HttpRequest& request) const;

  const S3Settings settings_;
  const std::string user_project_;
  const Context context_;
  std::shared_ptr<GoogleToken> tokens_;  ///< Null with an HMAC key.
  mutable std::mutex mutex_;
  std::string token_;
};

}  // namespace lochan
