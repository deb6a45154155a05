#include "storage/s3/s3_storage.h"

#include <arrow/buffer.h>
#include <aws/core/utils/StringUtils.h>
#include <aws/s3/model/CopyObjectRequest.h>
#include <aws/s3/model/DeleteObjectRequest.h>
#include <aws/s3/model/GetObjectRequest.h>
#include <aws/s3/model/HeadObjectRequest.h>
#include <aws/s3/model/ListObjectsV2Request.h>
#include <aws/s3/model/PutObjectRequest.h>

#include <aws/core/http/HttpResponse.h>
#include <algorithm>
#include <map>
#include <sstream>

#include "base/arrow_status.h"
#include "base/format.h"
#include "base/random.h"
#include "base/text.h"
#include "storage/not_written.h"
#include "storage/s3/gcs_dialect.h"
#include "storage/s3/s3_batch_deleter.h"
#include "storage/s3/s3_upload.h"
#include "storage/s3/s3_versions.h"

namespace lochan {
namespace {

namespace model = Aws::S3::Model;

// A store copies an object at about 100 MB a second, so a larger one is copied in parts, side by side.
constexpr std::int64_t kMostBytesInOneCopy = std::int64_t{64} << 20;

class S3Storage final : public Storage {
 public:
  S3Storage(StoreKind kind, const Options& options, const Context& context, KeySource keys)
      : connection_(kind, options, context, std::move(keys)) {}

  ListPage List(const ListRequest& wanted) override {
    model::ListObjectsV2Request request;
    request.SetBucket(BucketOf(wanted.prefix));
    request.SetPrefix(KeyOf(wanted.prefix));
    request.SetEncodingType(model::EncodingType::url);  // XML cannot carry every character of a key.
    if (!wanted.recursive) request.SetDelimiter("/");
    if (!wanted.page.empty()) {
      request.SetContinuationToken(wanted.page);
    } else if (!wanted.start_after.empty()) {
      request.SetStartAfter(KeyOf(wanted.start_after));
    }
    const auto reply = connection_.Require(
        connection_.Try(wanted.prefix, [&](auto& client) { return client.ListObjectsV2(request); }), "list",
        wanted.prefix);
    // A proxy's page or a body cut short parses as an empty listing.
    if (reply.GetName().empty() || (reply.GetIsTruncated() && reply.GetNextContinuationToken().empty())) {
      Fail(ErrorCode::kIo, "Cannot list {}: the reply is not a whole S3 listing. Check the endpoint.",
           wanted.prefix);
    }

    const std::string root = std::string(StoreOf(wanted.prefix)) + "/";
    const auto path_of = [&](const std::string& key) {
      return root + (reply.GetEncodingType() == model::EncodingType::url
                         ? Aws::Utils::StringUtils::URLDecode(key.c_str())
                         : key);
    };
    ListPage page;
    for (const model::Object& object : reply.GetContents()) {
      page.files.push_back(
          {path_of(object.GetKey()), object.GetSize(), object.GetLastModified().Millis(), object.GetETag()});
    }
    for (const model::CommonPrefix& prefix : reply.GetCommonPrefixes()) {
      page.directories.push_back(path_of(prefix.GetPrefix()));
      page.directories.back().pop_back();
    }

    if (wanted.recursive && !std::ranges::is_sorted(page.files, {}, &FileInfo::path)) {
      Fail(ErrorCode::kUnsupported,
           "Cannot list {}: the store does not list keys in order, which lochan relies on.", wanted.prefix);
    }
    if (reply.GetIsTruncated()) page.next_page = reply.GetNextContinuationToken();
    return page;
  }

  std::optional<FileInfo> Stat(const std::string& path) override {
    auto request = RequestFor<model::HeadObjectRequest>(path);
    request.SetHeadersReceivedEventHandler(
        [&](const Aws::Http::HttpRequest*, const Aws::Http::HttpResponse* reply) {
          RecordClockOffset(path, *reply);
        });
    auto outcome = connection_.Try(path, [&](auto& client) { return client.HeadObject(request); });
    if (FailureStatus(outcome) == 404) return std::nullopt;
    const auto reply = connection_.Require(std::move(outcome), "read", path);
    return FileInfo{path, reply.GetContentLength(), reply.GetLastModified().Millis(), reply.GetETag()};
  }

  std::int64_t Now(const std::string& path) override {
    const std::scoped_lock lock(mutex_);
    return NowMillis() + clock_offsets_[std::string(StoreOf(path))];
  }

  std::shared_ptr<arrow::Buffer> Read(const FileInfo& file, std::int64_t offset,
                                      std::int64_t length) override {
    if (length == 0) return arrow::Buffer::FromString("");
    auto request = RequestFor<model::GetObjectRequest>(file.path);
    // The SDK's own stream would grow by doubling, and then have to be copied.
    request.SetResponseStreamFactory([length] {
      std::string room;
      room.reserve(length);
      return Aws::New<std::stringstream>("lochan", std::move(room));
    });
    request.SetRange(Format("bytes={}-{}", offset, offset + length - 1));
    if (!file.etag.empty()) request.SetIfMatch(file.etag);
    if (!file.version.empty()) request.SetVersionId(file.version);

    auto outcome = connection_.Try(file.path, [&](auto& client) { return client.GetObject(request); });
    // A replaced object shows in Content-Range, which ends with the object's size (`bytes 0-9/10`), or in a
    // 416 if the range is now past its end.
    const bool resized = outcome.IsSuccess() ? HasOtherSize(outcome.GetResult().GetContentRange(), file.size)
                                             : FailureStatus(outcome) == 416;
    if (IsSourceGone(outcome) || resized) FailChanged(file);

    auto reply = connection_.Require(std::move(outcome), "read", file.path);
    std::string bytes = std::move(dynamic_cast<std::stringstream&>(reply.GetBody())).str();
    if (std::ssize(bytes) != length) {
      Fail(ErrorCode::kIo, "Cannot read {}: asked for {} bytes at offset {}, the store sent {}.", file.path,
           length, offset, bytes.size());
    }
    return arrow::Buffer::FromString(std::move(bytes));
  }

  std::optional<std::string> ReadAll(const std::string& path) override {
    const auto request = RequestFor<model::GetObjectRequest>(path);
    auto outcome = connection_.Try(path, [&](auto& client) { return client.GetObject(request); });
    if (FailedWith(outcome, "NoSuchKey")) return std::nullopt;
    std::ostringstream bytes;
    bytes << connection_.Require(std::move(outcome), "read", path).GetBody().rdbuf();
    return std::move(bytes).str();
  }

  void Write(const std::string& path, std::string_view bytes) override {
    Backoff backoff = connection_.NewBackoff();
    connection_.Require(Put(path, backoff, RequestFor<model::PutObjectRequest>(path), bytes), "write", path);
  }

  bool Create(const std::string& path, std::string_view bytes) override {
    Backoff backoff = connection_.NewBackoff();
    auto outcome = CreateOnly(path, bytes, backoff);
    // A 403 proves that nothing was written only if there was no earlier attempt, which might have landed.
    const bool refused_at_once = FailureStatus(outcome) == 403 && backoff.attempts() == 1;
    try {
      return connection_.Require(std::move(outcome), "write", path);
    } catch (const Error& error) {
      if (refused_at_once) throw NotWritten(error);
      throw;
    }
  }

  bool HonoursCreateOnly(const std::string& table) override {
    if (const std::optional<bool> known = KnownToHonour(table)) return *known;
    const std::string probe = JoinPath(table, "_lochan/create-only");
    bool honours = false;
    // The store honours create-only if it refuses to create the probe file again. If the probe file does not
    // exist yet, the first attempt creates it and the second decides.
    for (int attempt = 0; attempt < 2 && !honours; ++attempt) {
      Backoff backoff = connection_.NewBackoff();
      auto outcome = CreateOnly(probe, "", backoff, OwnerCheck::kSkip);
      if (FailureStatus(outcome) == 501) break;
      honours = !connection_.Require(std::move(outcome), "write", probe);
    }
    const std::scoped_lock lock(mutex_);
    return honours_create_only_[std::string(StoreOf(table))] = honours;
  }

  bool CopyInStore(const FileInfo& from, const std::string& to) override {
    // Within a bucket, Google's store copies without moving the bytes.
    const bool is_too_large = from.size > kMostBytesInOneCopy && connection_.kind() != StoreKind::kGcs;
    if (StoreOf(from.path) != StoreOf(to) || is_too_large || !from.version.empty()) return false;
    auto request = RequestFor<model::CopyObjectRequest>(to);
    request.SetCopySource(Format("{}/{}", BucketOf(from.path), KeyOf(from.path)));  // The SDK encodes it.
    if (!from.etag.empty()) request.SetCopySourceIfMatch(from.etag);
    auto outcome = connection_.Try(to, [&](auto& client) { return client.CopyObject(request); });
    if (IsSourceGone(outcome)) FailChanged(from);
    if (FailureStatus(outcome) == 501) return false;
    connection_.Require(std::move(outcome), "copy", from.path);
    return true;
  }

  std::optional<StagedFile> StageCopyInStore(const FileInfo& from, const std::string& to) override {
    // Google's store copies no parts.
    if (StoreOf(from.path) != StoreOf(to) || from.size == 0 || connection_.kind() == StoreKind::kGcs)
      return std::nullopt;
    return UploadCopy(connection_, from, to, kMostBytesInOneCopy);
  }

  void MoveAside(const std::string& from, const std::string& /*to*/) override {
    Fail(ErrorCode::kUnsupported, "Cannot move {}: an object store has no rename.", from);
  }

  bool KeepsVersions(const std::string& path) override {
    const std::string bucket(StoreOf(path));
    std::unique_lock lock(mutex_);
    const FileInfo written = last_written_[bucket];
    lock.unlock();
    if (written.version.empty() || written.version == "null") return false;
    const std::scoped_lock asking(lists_versions_mutex_);
    if (!lists_versions_.contains(bucket))
      lists_versions_.emplace(bucket, ListsVersion(connection_, written));
    return lists_versions_[bucket];
  }
  std::vector<FileInfo> ListOldVersions(const std::string& prefix) override {
    return ListNoncurrentVersions(connection_, prefix);
  }
  void DeleteVersion(const FileInfo& version) override { DeleteObjectVersion(connection_, version); }

  std::optional<std::vector<std::string>> ListSoftDeleted(const std::string& prefix) override {
    GcsDialect* gcs = connection_.gcs();
    return gcs != nullptr ? gcs->ListSoftDeleted(prefix) : std::vector<std::string>();
  }

  void Delete(const std::string& path) override {
    const auto request = RequestFor<model::DeleteObjectRequest>(path);
    auto outcome = connection_.Try(path, [&](auto& client) { return client.DeleteObject(request); });
    if (!FailedWith(outcome, "NoSuchKey")) connection_.Require(std::move(outcome), "delete", path);
  }

  BatchDeleter* batch_deleter(const std::string& path) override {
    return deleter_.CanDelete(path) ? &deleter_ : nullptr;
  }

  std::unique_ptr<StagedOutput> Stage(const std::string& path,
                                      const std::string& /*hidden_directory*/) override {
    return StartUpload(connection_, path);
  }
  void Publish(const StagedFile& file) override { CompleteUpload(connection_, file); }
  void PublishOver(const StagedFile& file) override { Publish(file); }
  void Discard(const StagedFile& file) override { AbortUpload(connection_, file); }

  bool IsStaged(const StagedFile& file) override { return IsUploadOpen(connection_, file); }
  std::vector<StagedFile> ListStaged(const std::string& directory) override {
    return ListUploads(connection_, directory);
  }

  void SyncDirectory(const std::string& /*path*/) override {}
  void MakeDirectory(const std::string& /*path*/) override {}
  void RemoveDirectory(const std::string& /*path*/, Removal /*removal*/) override {}

 private:
  // Whether CreateOnly(), on finding the key taken, checks if the object is its own.
  enum class OwnerCheck : std::uint8_t { kReadMark, kSkip };

  std::optional<bool> KnownToHonour(const std::string& path) {
    const std::scoped_lock lock(mutex_);
    const auto found = honours_create_only_.find(std::string(StoreOf(path)));
    return found != honours_create_only_.end() ? std::optional(found->second) : std::nullopt;
  }

  // A conditional PUT. The result is true if this call created the object, and false if the key was taken.
  Aws::Utils::Outcome<bool, Aws::S3::S3Error> CreateOnly(const std::string& path, std::string_view bytes,
                                                         Backoff& backoff,
                                                         OwnerCheck check = OwnerCheck::kReadMark) {
    auto request = RequestFor<model::PutObjectRequest>(path);
    if (connection_.kind() == StoreKind::kOss) {
      request.SetAdditionalCustomHeaderValue("x-oss-forbid-overwrite", "true");
    } else if (connection_.kind() == StoreKind::kGcs) {
      request.SetAdditionalCustomHeaderValue("x-goog-if-generation-match", "0");
    } else {
      request.SetIfNoneMatch("*");
    }
    const std::string mark = RandomUuid();
    request.AddMetadata(kMarkKey, mark);
    const auto outcome = Put(path, backoff, std::move(request), bytes);
    if (outcome.IsSuccess()) return true;
    if (FailureStatus(outcome) != 412 && !FailedWith(outcome, "FileAlreadyExists")) return outcome.GetError();
    // The existing object may come from this call's own earlier attempt, whose reply was lost; its mark
    // tells. That can happen even without a retry here, because libcurl resends a request when a reused
    // connection closes.
    return check == OwnerCheck::kReadMark && connection_.HasMark(path, mark);
  }

  static bool HasOtherSize(std::string_view content_range, std::int64_t size) {
    return ParseNumber<std::int64_t>(FileNameOf(content_range)).value_or(size) != size;
  }

  // Records how far the store's clock is from this machine's. The Date header has whole seconds, so the
  // estimate errs towards the past. That is the safe side: a job's heartbeat never looks older than it is.
  void RecordClockOffset(const std::string& path, const Aws::Http::HttpResponse& reply) {
    if (!reply.HasHeader("date")) return;
    const Aws::Utils::DateTime date(reply.GetHeader("date"), Aws::Utils::DateFormat::RFC822);
    const std::scoped_lock lock(mutex_);
    if (date.WasParseSuccessful()) clock_offsets_[std::string(StoreOf(path))] = date.Millis() - NowMillis();
  }

  model::PutObjectOutcome Put(const std::string& path, Backoff& backoff, model::PutObjectRequest request,
                              std::string_view bytes) {
    request.SetContentLength(std::ssize(bytes));
    request.SetContentMD5(BodyDigest(bytes).base64);
    request.SetContentType("application/octet-stream");
    model::PutObjectOutcome outcome = connection_.Try(path, backoff, [&](auto& client) {
      request.SetBody(BodyOf(bytes));
      return client.PutObject(request);
    });
    if (outcome.IsSuccess()) {
      const std::scoped_lock lock(mutex_);
      last_written_[std::string(StoreOf(path))] = {.path = path,
                                                   .version = outcome.GetResult().GetVersionId()};
    }
    return outcome;
  }

  S3Connection connection_;
  S3BatchDeleter deleter_{connection_};
  std::mutex mutex_;
  std::mutex lists_versions_mutex_;
  // All by bucket.
  std::map<std::string, FileInfo> last_written_;
  std::map<std::string, bool> lists_versions_;
  std::map<std::string, bool> honours_create_only_;
  std::map<std::string, std::int64_t> clock_offsets_;
};

template <StoreKind kKind>
std::unique_ptr<Storage> OpenStore(const Options& options, const Context& context, const KeySource& keys) {
  // A catalog does not choose where the user's own Google token goes.
  return std::make_unique<S3Storage>(kKind, options, context, kKind == StoreKind::kGcs ? nullptr : keys);
}

}  // namespace

constinit const StoreType kS3{
    .scheme = "s3",
    .other_schemes = "s3a s3n",
    .hadoop_scheme = "s3a",
    .option_prefix = "s3.",
    .option_scope = [](std::string_view path,
                       const Options& /*options*/) { return Format("s3.bucket.{}.", BucketOf(path)); },
    .open = OpenStore<StoreKind::kS3>};

constinit const StoreType kGcs{
    .scheme = "gs",
    .other_schemes = "gcs",
    .hadoop_scheme = "gs",
    .option_prefix = "gcs.",
    .option_scope = [](std::string_view path,
                       const Options& /*options*/) { return Format("gcs.bucket.{}.", BucketOf(path)); },
    .open = OpenStore<StoreKind::kGcs>};

constinit const StoreType kOss{
    .scheme = "oss", .hadoop_scheme = "oss", .option_prefix = "fs.oss.", .open = OpenStore<StoreKind::kOss>};

}  // namespace lochan
