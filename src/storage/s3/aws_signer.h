#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "http/http_client.h"
#include "options/options.h"

namespace Aws::Auth {
class AWSCredentialsProvider;
}

namespace lochan {

/// Signs requests to an AWS service other than S3, by Signature Version 4. It starts the AWS SDK at its first
/// use. Thread-safe.
class AwsSigner {
 public:
  /// Takes the region and the keys from the options `rest.signing-region` and so on, or else from the
  /// standard AWS settings.
  AwsSigner(std::string service, Options options);

  std::string Region() const;
  /// Adds the headers of the signature, which covers the body and the headers that the request has.
  void Sign(HttpRequest& request);

 private:
  const std::string service_;
  const Options options_;
  std::once_flag started_;
  std::string region_;
  std::shared_ptr<Aws::Auth::AWSCredentialsProvider> credentials_;
};

}  // namespace lochan
