#pragma once

#include <optional>

#include "catalog/rest/json_client.h"
#include "storage/renewed.h"
#include "storage/s3/aws_signer.h"

namespace lochan::iceberg_rest {

/// Authenticates requests: with a token, with tokens that an OAuth2 server gives for a credential, with an
/// AWS signature, or with both a token and a signature. Thread-safe.
class Login {
 public:
  /// Does no I/O. `catalog` must outlive it.
  explicit Login(rest::JsonClient& catalog);

  /// As JsonClient::Send(). If the catalog rejects an OAuth2 token, the call is repeated with a new one. A
  /// token that the call has already is kept.
  rest::json Send(const rest::Call& call);

 private:
  Renewed<std::string>::Issued FetchToken();
  rest::json SendWith(const rest::Call& call, const std::string& token);

  rest::JsonClient& catalog_;
  std::optional<rest::JsonClient> token_server_;
  Renewed<std::string> tokens_;
  std::optional<AwsSigner> signer_;
};

}  // namespace lochan::iceberg_rest
