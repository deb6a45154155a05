#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "http/http_client.h"
#include "options/options.h"

namespace Aws::Auth {
class AWSCredentials;
}

namespace lochan {

template <typename Credentials>
class Renewed;

/// Adds the headers of a Signature Version 4, which covers the body and the headers that the request has.
void SignForAws(HttpRequest& request, const std::string& service, const std::string& region,
                const Aws::Auth::AWSCredentials& keys);

/// Signs requests to an AWS service other than S3, by Signature Version 4. It starts the AWS SDK at its first
/// use. Thread-safe.
class AwsSigner {
 public:
  /// Takes the region and the keys from the options `rest.signing-region` and so on, or else from the
  /// standard AWS settings.
  AwsSigner(std::string service, Options options, const Context& context);

  std::string Region() const;
  void Sign(HttpRequest& request);

 private:
  const std::string service_;
  const Options options_;
  const Context context_;
  std::once_flag started_;
  std::string region_;
  std::shared_ptr<Renewed<Aws::Auth::AWSCredentials>> credentials_;
};

}  // namespace lochan
