#include "storage/s3/s3_batch_deleter.h"

#include <aws/s3/model/DeleteObjectsRequest.h>

#include <algorithm>

#include "base/format.h"
#include "base/text.h"

namespace lochan {
namespace {

namespace model = Aws::S3::Model;

// OSS and older stores insist on Content-MD5 here, and some refuse the checksum that the SDK would add.
class DeleteObjectsWithMd5 final : public model::DeleteObjectsRequest {
 public:
  explicit DeleteObjectsWithMd5(const std::vector<std::string>& paths) {
    model::Delete batch;
    batch.SetQuiet(false);
    for (const std::string& path : paths) batch.AddObjects(model::ObjectIdentifier().WithKey(KeyOf(path)));
    SetBucket(BucketOf(paths[0]));
    SetDelete(std::move(batch));
    SetAdditionalCustomHeaderValue("content-md5", BodyDigest(SerializePayload()).base64);
  }

  bool RequestChecksumRequired() const override { return false; }
  Aws::String GetChecksumAlgorithmName() const override { return {}; }
};

// What is left to do after a reply that did not confirm every key.
struct Remainder {
  std::vector<std::string> paths;
  std::string problem;
  bool retryable = true;
  ErrorCode code = ErrorCode::kIo;
};

// Returns nothing if the reply confirms every key. If it accounts for every key and its only errors are
// throttling, just the throttled keys remain. After any other problem the whole batch remains.
std::optional<Remainder> RemainderAfter(const std::vector<std::string>& paths,
                                        const model::DeleteObjectsResult& reply) {
  const std::vector<model::Error>& errors = reply.GetErrors();
  const auto refusal = [&](const model::Error& error) {
    return Format("the store refused {}, {} with {}", Counted(std::ssize(errors), "key"), error.GetKey(),
                  error.GetCode());
  };
  std::multiset<std::string> answered;
  for (const model::Error& error : errors) {
    if (!S3Connection::IsRetryable(error.GetCode()))
      return Remainder{paths, refusal(error), false,
                       error.GetCode() == "AccessDenied" ? ErrorCode::kPermissionDenied : ErrorCode::kIo};
    answered.insert(error.GetKey());
  }

  for (const model::DeletedObject& object : reply.GetDeleted()) answered.insert(object.GetKey());
  for (const std::string& path : paths) {
    const auto found = answered.find(KeyOf(path));
    if (found == answered.end())
      return Remainder{paths, Format("the store's reply leaves out {}", KeyOf(path))};
    answered.erase(found);
  }
  if (!answered.empty())
    return Remainder{paths, Format("the store's reply names {}, which was not sent", *answered.begin()),
                     false};
  if (errors.empty()) return std::nullopt;

  Remainder throttled{.problem = refusal(errors[0])};
  for (const model::Error& error : errors) {
    if (!S3Connection::IsThrottling(error.GetCode())) return Remainder{paths, refusal(error)};
    throttled.paths.push_back(Format("{}/{}", StoreOf(paths[0]), error.GetKey()));
  }
  return throttled;
}

// XML has no U+FFFE or U+FFFF, and lacks or changes the control characters.
bool XmlCanCarry(std::string_view key) {
  return IsUtf8(key) && !key.contains("\xEF\xBF\xBE") && !key.contains("\xEF\xBF\xBF") &&
         std::ranges::none_of(key, [](unsigned char c) { return c < ' '; });
}

}  // namespace

bool S3BatchDeleter::CanDelete(const std::string& path) {
  const std::scoped_lock lock(mutex_);
  // Google's batch delete is recent, and its replies have not been tried.
  return connection_.kind() != StoreKind::kGcs && !without_batches_.contains(StoreOf(path)) &&
         XmlCanCarry(path);
}

void S3BatchDeleter::Delete(std::span<const std::string> batch) {
  CheckBatch(batch);
  if (batch.empty()) return;
  const std::string what = Format("{} ({}, ...)", Counted(std::ssize(batch), "file"), batch[0]);
  std::vector<std::string> paths(batch.begin(), batch.end());
  Backoff backoff = connection_.NewBackoff();
  for (bool resent = false;; resent = true) {
    const DeleteObjectsWithMd5 request(paths);
    auto outcome = connection_.Try(paths[0], backoff, [&](auto& client) {
      // S3 counts each key against its write rate limit, so only one retried batch is in flight at a time.
      std::unique_lock resend_lock(resending_, std::defer_lock);
      if (resent || backoff.attempts() > 1) resend_lock.lock();
      return client.DeleteObjects(request);
    });
    if (FailureStatus(outcome) == 501 || FailureStatus(outcome) == 405 ||
        FailedWith(outcome, "NotImplemented")) {
      const std::scoped_lock lock(mutex_);
      without_batches_.emplace(StoreOf(paths[0]));
      Fail(ErrorCode::kUnsupported, "Cannot delete {}: the store has no batch deletes.", what);
    }

    std::optional<Remainder> rest =
        RemainderAfter(paths, connection_.Require(std::move(outcome), "delete", what));
    if (!rest) return;
    if (rest->paths.size() < paths.size()) backoff.Reset();  // Progress never uses up the attempts.
    if (!rest->retryable || !backoff.PauseForRetry()) {
      const Error error(
          rest->code, Format("Cannot delete {}: {}. Others of the batch may be gone.", what, rest->problem));
      throw rest->retryable ? Transient(error) : error;
    }
    paths = std::move(rest->paths);
  }
}

}  // namespace lochan
