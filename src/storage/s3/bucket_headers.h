#pragma once

#include "http/http_client.h"
#include "options/options.h"

namespace lochan {

/// The headers that a bucket's owner may demand: of encryption, the storage class, the ACL and who pays.
class BucketHeaders {
 public:
  BucketHeaders() = default;
  /// Refuses options that do not go together, and a customer's key that would go to `endpoint` unencrypted.
  BucketHeaders(const Options& options, const std::string& endpoint);

  /// `operation` is S3's name for a request, such as `UploadPart`.
  HttpHeaders For(std::string_view operation) const;

 private:
  HttpHeaders always_;
  HttpHeaders of_new_objects_;
  HttpHeaders customer_key_;  ///< Without the `x-amz-` that starts each name.
};

}  // namespace lochan
