#pragma once

#include "catalog/rest/json_client.h"
#include "storage/s3/aws_signer.h"

namespace lochan::glue {

using rest::json;

struct Call {
  std::string what;  ///< Follows "Cannot" in a message.
  std::string_view action;
  json request = json::object();
  rest::Call::Repeat repeat = rest::Call::Repeat::kSafe;
};

/// Signed requests to AWS Glue. Making one does no I/O. Thread-safe.
class GlueApi {
 public:
  GlueApi(const Options& options, const Context& context);

  const Context& context() const { return context_; }
  rest::JsonClient& client();

  /// As JsonClient::Send(). A Rejection's type is the name of Glue's exception. When Glue says that requests
  /// come too fast, it pauses, longer each time, and tries again.
  json Send(const Call& call);
  /// Nothing if the call ends in that exception.
  std::optional<json> SendUnless(std::string_view exception, const Call& call);
  /// Passes on each item of the list `key`, over all pages.
  void ForEachItem(Call call, const char* key, int page_size, const std::function<void(const json&)>& take);

 private:
  const Options options_;
  const Context context_;
  AwsSigner signer_;
  std::once_flag connecting_;
  std::optional<rest::JsonClient> client_;
};

inline constexpr std::string_view kNotFound = "EntityNotFoundException";
inline constexpr std::string_view kAlreadyExists = "AlreadyExistsException";
inline constexpr std::string_view kConcurrentChange = "ConcurrentModificationException";

/// Whether a request, or one item of a batch, that ended in this exception may succeed later.
bool MayPass(std::string_view exception);

}  // namespace lochan::glue
