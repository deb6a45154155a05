#include "storage/s3/s3_upload.h"

#include <aws/s3/model/AbortMultipartUploadRequest.h>
#include <aws/s3/model/CompleteMultipartUploadRequest.h>
#include <aws/s3/model/CreateMultipartUploadRequest.h>
#include <aws/s3/model/ListMultipartUploadsRequest.h>
#include <aws/s3/model/ListPartsRequest.h>
#include <aws/s3/model/UploadPartRequest.h>

#include <aws/core/http/HttpRequest.h>
#include <aws/s3/model/UploadPartCopyRequest.h>
#include <deque>
#include <future>

#include "base/random.h"
#include "base/text.h"
#include "http/url.h"
#include "storage/part_writer.h"

namespace lochan {
namespace {

namespace model = Aws::S3::Model;

constexpr std::size_t kMaxParts = 10'000;

// Aborts the uploads that earlier attempts may have opened before their replies were lost. No other writer
// uses this key, so all its uploads belong to this file. Failures are ignored.
void AbortDuplicateUploads(S3Connection& connection, const StagedFile& file) {
  model::ListMultipartUploadsRequest request;
  request.SetBucket(BucketOf(file.path));
  request.SetPrefix(KeyOf(file.path));
  const auto outcome = connection.ClientFor(file.path).ListMultipartUploads(request);
  if (!outcome.IsSuccess()) return;
  for (const model::MultipartUpload& upload : outcome.GetResult().GetUploads()) {
    if (upload.GetKey() != request.GetPrefix() || upload.GetUploadId() == file.handle) continue;
    auto abort = RequestFor<model::AbortMultipartUploadRequest>(file.path);
    abort.SetUploadId(upload.GetUploadId());
    connection.ClientFor(file.path).AbortMultipartUpload(abort);
  }
}

void BeginUpload(S3Connection& connection, StagedFile& file) {
  auto request = RequestFor<model::CreateMultipartUploadRequest>(file.path);
  request.AddMetadata(kMarkKey, file.mark);
  request.SetContentType("application/octet-stream");
  Backoff backoff = connection.NewBackoff();
  auto outcome =
      connection.Try(file.path, backoff, [&](auto& client) { return client.CreateMultipartUpload(request); });
  if (outcome.IsSuccess()) file.handle = outcome.GetResult().GetUploadId();
  if (backoff.attempts() > 1) AbortDuplicateUploads(connection, file);
  connection.Require(std::move(outcome), "write", file.path);
  if (file.handle.empty())
    Fail(ErrorCode::kIo, "Cannot write {}: the store's reply had no upload id.", file.path);
}

void SendPart(S3Connection& connection, StagedFile& file, const std::string& bytes) {
  if (file.handle.empty()) BeginUpload(connection, file);
  if (file.parts.size() == kMaxParts) {
    Fail(ErrorCode::kUnsupported, "Cannot write {}: an upload holds at most {}. Lower target-file-size.",
         file.path, FormatBytes(PartWriter::kPartSize * kMaxParts));
  }
  auto request = RequestFor<model::UploadPartRequest>(file.path);
  request.SetUploadId(file.handle);
  request.SetPartNumber(static_cast<int>(file.parts.size()) + 1);
  request.SetContentLength(std::ssize(bytes));
  const BodyDigest digest(bytes);
  request.SetContentMD5(digest.base64);
  auto outcome = connection.Try(file.path, [&](auto& client) {
    request.SetBody(BodyOf(bytes));
    return client.UploadPart(request);
  });
  // Under KMS or a customer's key, the ETag is not the MD5.
  const std::string etag = connection.Require(std::move(outcome), "write", file.path).GetETag();
  file.parts.push_back(etag.contains(digest.hex) ? etag : etag + " " + digest.hex);
}

// Gives the part's ETag, or nothing if the store cannot copy parts.
std::string CopyPart(S3Connection& connection, const StagedFile& file, const FileInfo& from, int number,
                     std::int64_t begin, std::int64_t end) {
  auto request = RequestFor<model::UploadPartCopyRequest>(file.path);
  request.SetUploadId(file.handle);
  request.SetPartNumber(number);
  // S3 takes a range only of an object that is larger than 5 MB.
  if (end - begin < from.size) request.SetCopySourceRange(Format("bytes={}-{}", begin, end - 1));
  if (!from.etag.empty()) request.SetCopySourceIfMatch(from.etag);
  // The SDK requires SetCopySource(), but would encode the `?` too. This header takes the place of its own.
  request.SetAdditionalCustomHeaderValue(
      "x-amz-copy-source",
      Aws::Http::URI::URLEncodePath(Format("{}/{}", BucketOf(from.path), KeyOf(from.path))) +
          (from.version.empty() ? "" : "?versionId=" + FormEncode(from.version)));
  request.SetCopySource(BucketOf(from.path));
  auto outcome = connection.Try(file.path, [&](auto& client) { return client.UploadPartCopy(request); });
  if (IsSourceGone(outcome)) FailChanged(from);
  if (FailureStatus(outcome) == 501) return "";
  return connection.Require(std::move(outcome), "copy", from.path).GetCopyPartResult().GetETag();
}

// False if the store cannot copy parts.
bool CopyParts(S3Connection& connection, StagedFile& file, const FileInfo& from, std::int64_t part_size) {
  constexpr std::size_t kPartsAtOnce = 8;
  part_size = std::max(part_size, from.size / static_cast<std::int64_t>(kMaxParts) + 1);
  std::deque<std::future<std::string>> copying;
  for (std::int64_t offset = 0; offset < from.size || !copying.empty();) {
    if (offset < from.size && copying.size() < kPartsAtOnce) {
      const std::int64_t end = std::min(offset + part_size, from.size);
      const auto number = static_cast<int>(file.parts.size() + copying.size()) + 1;
      copying.push_back(std::async(from.size > part_size ? std::launch::async : std::launch::deferred,
                                   CopyPart, std::ref(connection), std::cref(file), from, number, offset,
                                   end));
      offset = end;
      continue;
    }
    file.parts.push_back(copying.front().get());
    copying.pop_front();
    if (file.parts.back().empty()) return false;
  }
  return true;
}

}  // namespace

std::unique_ptr<StagedOutput> StartUpload(S3Connection& connection, const std::string& path) {
  return std::make_unique<PartWriter>(path,
                                      PartWriter::Store{std::bind_front(SendPart, std::ref(connection)),
                                                        std::bind_front(AbortUpload, std::ref(connection))},
                                      connection.context());
}

std::optional<StagedFile> UploadCopy(S3Connection& connection, const FileInfo& from, const std::string& path,
                                     std::int64_t part_size) {
  StagedFile file{.path = path, .size = from.size, .mark = RandomUuid()};
  const auto discard = [&] {
    DiscardOrWarn(file, std::bind_front(AbortUpload, std::ref(connection)), connection.context());
  };
  try {
    BeginUpload(connection, file);
    if (CopyParts(connection, file, from, part_size)) return file;
  } catch (const std::exception&) {
    discard();
    throw;
  }
  discard();
  return std::nullopt;
}

void CompleteUpload(S3Connection& connection, const StagedFile& file) {
  model::CompletedMultipartUpload parts;
  int number = 0;
  for (const std::string& part : file.parts)
    parts.AddParts(model::CompletedPart().WithPartNumber(++number).WithETag(std::string(NameOfPart(part))));
  auto request = RequestFor<model::CompleteMultipartUploadRequest>(file.path);
  request.SetUploadId(file.handle);
  request.SetMultipartUpload(std::move(parts));
  auto outcome =
      connection.Try(file.path, [&](auto& client) { return client.CompleteMultipartUpload(request); });

  // Two replies leave the outcome unknown: NoSuchUpload, since an earlier completion whose reply was lost may
  // have consumed the upload, and a 200 whose body was cut short. Then the object's mark tells whether the
  // file was published.
  const bool in_doubt =
      outcome.IsSuccess() ? outcome.GetResult().GetETag().empty() : FailedWith(outcome, "NoSuchUpload");
  if (FailedWith(outcome, "InvalidPart") || FailedWith(outcome, "EntityTooSmall")) {
    Fail(ErrorCode::kCorrupt, "Cannot publish {}: the store refuses its parts. Abort that upload.",
         file.path);
  } else if (!in_doubt) {
    connection.Require(std::move(outcome), "publish", file.path);
  } else if (!connection.HasMark(file.path, file.mark)) {
    Fail(ErrorCode::kNotFound,
         "Cannot publish {}: its upload is gone or was not completed. A lifecycle rule may have aborted it.",
         file.path);
  }
}

void AbortUpload(S3Connection& connection, const StagedFile& file) {
  auto request = RequestFor<model::AbortMultipartUploadRequest>(file.path);
  request.SetUploadId(file.handle);
  auto outcome =
      connection.Try(file.path, [&](auto& client) { return client.AbortMultipartUpload(request); });
  if (!FailedWith(outcome, "NoSuchUpload"))
    connection.Require(std::move(outcome), "abort the upload to", file.path);
}

bool IsUploadOpen(S3Connection& connection, const StagedFile& file) {
  auto request = RequestFor<model::ListPartsRequest>(file.path);
  request.SetUploadId(file.handle);
  request.SetMaxParts(1);
  auto outcome = connection.Try(file.path, [&](auto& client) { return client.ListParts(request); });
  if (FailedWith(outcome, "NoSuchUpload")) return false;
  connection.Require(std::move(outcome), "check the upload to", file.path);
  return true;
}

// MinIO finds no uploads under a directory's prefix, but does without a prefix. So an empty result is
// followed by a listing of the whole bucket. A policy may forbid that listing, and its 403 is ignored.
std::vector<StagedFile> ListUploads(S3Connection& connection, const std::string& directory) {
  std::vector<StagedFile> uploads;
  for (const std::string& prefix : {KeyOf(directory + "/"), std::string()}) {
    model::ListMultipartUploadsRequest request;
    request.SetBucket(BucketOf(directory));
    if (!prefix.empty()) request.SetPrefix(prefix);
    for (bool more = true; more;) {
      auto outcome =
          connection.Try(directory, [&](auto& client) { return client.ListMultipartUploads(request); });
      if (prefix.empty() && FailureStatus(outcome) == 403) break;
      const auto page = connection.Require(std::move(outcome), "list the uploads in", directory);
      for (const model::MultipartUpload& upload : page.GetUploads()) {
        std::string path = JoinPath(StoreOf(directory), upload.GetKey());
        if (IsWithin(path, directory))
          uploads.push_back({.path = std::move(path), .handle = upload.GetUploadId()});
      }
      more = page.GetIsTruncated() && !page.GetNextKeyMarker().empty();
      request.SetKeyMarker(page.GetNextKeyMarker());
      request.SetUploadIdMarker(page.GetNextUploadIdMarker());
    }
    if (!uploads.empty()) break;
  }
  return uploads;
}

}  // namespace lochan
