#include "storage/s3/bucket_headers.h"

#include <arrow/util/base64.h>

#include <algorithm>

#include "base/encoding/digest.h"
#include "base/errors.h"
#include "base/text.h"
#include "http/loopback.h"
#include "options/store_options.h"

namespace lochan {
namespace {

HttpHeaders CustomerKey(const std::string& key, const std::string& endpoint) {
  constexpr std::size_t kKeyBytes = 32;
  const std::string bytes = arrow::util::base64_decode(key).ValueOr("");
  if (bytes.size() != kKeyBytes) {
    Fail(ErrorCode::kInvalidArgument,
         "With 's3.sse.type' = 'custom', '{}' takes {} bytes in base64. Correct it.",
         option::kS3EncryptionKey.key, kKeyBytes);
  }
  if (IsExposed(endpoint))
    Fail(ErrorCode::kInvalidArgument, "The encryption key would go to {} unencrypted. Use https://.",
         endpoint);
  return {{"server-side-encryption-customer-algorithm", "AES256"},
          {"server-side-encryption-customer-key", arrow::util::base64_encode(bytes)},
          {"server-side-encryption-customer-key-md5", arrow::util::base64_encode(Md5(bytes))}};
}

}  // namespace

BucketHeaders::BucketHeaders(const Options& options, const std::string& endpoint) {
  using namespace option;
  if (options.Flag(kS3RequesterPays)) always_["x-amz-request-payer"] = "requester";
  if (options.Has(kS3StorageClass))
    of_new_objects_["x-amz-storage-class"] = Upper(options.Text(kS3StorageClass));
  if (options.Has(kS3Acl)) of_new_objects_["x-amz-acl"] = options.Text(kS3Acl);

  const std::string type = options.Text(kS3Encryption);
  const std::string key(Trim(options.Text(kS3EncryptionKey)));
  if (type == "custom") {
    customer_key_ = CustomerKey(key, endpoint);
  } else if (type == "kms" || type == "dsse-kms") {
    of_new_objects_["x-amz-server-side-encryption"] = type == "kms" ? "aws:kms" : "aws:kms:dsse";
    if (!std::ranges::all_of(
            key, [](char c) { return IsLetter(c) || IsDigit(c) || std::string_view(":/_-").contains(c); }))
      Fail(ErrorCode::kInvalidArgument, "'{}' is no id, alias or ARN of a KMS key. Correct it.",
           kS3EncryptionKey.key);
    if (!key.empty()) of_new_objects_["x-amz-server-side-encryption-aws-kms-key-id"] = key;
  } else if (!key.empty()) {
    Fail(ErrorCode::kInvalidArgument, "'{}' would not be used. Set '{}' to kms, dsse-kms or custom.",
         kS3EncryptionKey.key, kS3Encryption.key);
  } else if (type == "s3") {
    of_new_objects_["x-amz-server-side-encryption"] = "AES256";
  }
}

HttpHeaders BucketHeaders::For(std::string_view operation) const {
  const auto is_one_of = [&](std::initializer_list<std::string_view> names) {
    return std::ranges::contains(names, operation);
  };
  HttpHeaders headers = always_;
  const bool makes_object = is_one_of({"PutObject", "CopyObject", "CreateMultipartUpload"});
  if (makes_object) headers.insert(of_new_objects_.begin(), of_new_objects_.end());
  for (const auto& [name, value] : customer_key_) {
    if (makes_object || is_one_of({"GetObject", "HeadObject", "UploadPart", "UploadPartCopy",
                                   "CompleteMultipartUpload", "ListParts"}))
      headers["x-amz-" + name] = value;
    if (is_one_of({"CopyObject", "UploadPartCopy"})) headers["x-amz-copy-source-" + name] = value;
  }
  return headers;
}

}  // namespace lochan
