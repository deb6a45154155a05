#include "storage/azure/azure_storage.h"

#include <arrow/buffer.h>

#include "base/encoding/digest.h"
#include "base/errors.h"
#include "base/random.h"
#include "storage/azure/azure_batch_deleter.h"
#include "storage/azure/azure_listing.h"
#include "storage/azure/azure_staging.h"
#include "storage/not_written.h"

namespace lochan::azure {
namespace {

class AzureStorage final : public Storage {
 public:
  AzureStorage(const Options& options, const Context& context) : connection_(options, context) {}

  ListPage List(const ListRequest& request) override { return ListBlobs(connection_, request); }

  std::optional<FileInfo> Stat(const std::string& path) override {
    if (Address(path).key.empty()) return std::nullopt;
    const std::optional<blobs::Models::BlobProperties> blob = connection_.PropertiesOf(path);
    if (!blob || IsDirectory(blob->Metadata)) return std::nullopt;
    return FileInfo{path, blob->BlobSize, MillisOf(blob->LastModified), TextOf(blob->ETag)};
  }

  std::int64_t Now(const std::string& path) override { return NowMillis() + connection_.ClockOffset(path); }

  std::shared_ptr<arrow::Buffer> Read(const FileInfo& file, std::int64_t offset,
                                      std::int64_t length) override {
    constexpr std::int64_t kMostAtOnce = 64 << 20;
    std::string bytes(length, '\0');
    for (std::int64_t done = 0; done < length; done += kMostAtOnce)
      ReadInto(file, offset + done, std::span(bytes).subspan(done, std::min(kMostAtOnce, length - done)));
    return arrow::Buffer::FromString(std::move(bytes));
  }

  std::optional<std::string> ReadAll(const std::string& path) override {
    try {
      return connection_.Try("read", path, [&] -> std::optional<std::string> {
        const auto reply = connection_.BlobAt(path).Download();
        if (IsDirectory(reply.Value.Details.Metadata)) return std::nullopt;
        const std::vector<std::uint8_t> bytes = reply.Value.BodyStream->ReadToEnd();
        return std::string(bytes.begin(), bytes.end());
      });
    } catch (const Rejection& rejection) {
      if (!rejection.IsMissingBlob()) throw;
      return std::nullopt;
    }
  }

  void Write(const std::string& path, std::string_view bytes) override { Put(path, bytes, {}); }

  bool Create(const std::string& path, std::string_view bytes) override {
    const std::string mark = RandomUuid();
    // The blob that has the name may be from this call's own earlier attempt, whose reply was lost.
    return CreateOnly(path, bytes, mark) || connection_.HasMark(path, mark);
  }

  // The store honours create-only if it refuses to create the probe file again.
  bool HonoursCreateOnly(const std::string& table) override {
    const std::string store(StoreOf(table));
    const std::string probe = JoinPath(table, "_lochan/create-only");
    const std::scoped_lock lock(probing_);
    if (!honours_create_only_.contains(store)) {
      const bool honours = !CreateOnly(probe, "", "probe") || !CreateOnly(probe, "", "probe");
      honours_create_only_[store] = honours;
    }
    return honours_create_only_[store];
  }

  bool CopyInStore(const FileInfo& from, const std::string& to) override {
    if (StoreOf(from.path) != StoreOf(to) || !from.version.empty()) return false;
    blobs::StartBlobCopyFromUriOptions options;
    options.SourceAccessConditions.IfMatch = EtagOf(from);
    try {
      const auto copy = connection_.Try("copy", from.path, [&] {
        return connection_.BlobAt(to).StartCopyFromUri(connection_.BlobAt(from.path).GetUrl(), options);
      });
      if (copy.GetRawResponse().GetHeaders().at("x-ms-copy-status") == "success") return true;
    } catch (const Rejection& rejection) {
      if (rejection.status == 404 || rejection.status == 412) FailChanged(from);
      // The service reads the source over the network, which the account's firewall may forbid.
      if (rejection.name == "CannotVerifyCopySource" || rejection.status == 501) return false;
      if (rejection.name != "PendingCopyOperation") throw;  // That copy is from this call's earlier attempt.
    }
    AwaitCopy(from, to);
    return true;
  }

  void MoveAside(const std::string& from, const std::string& /*to*/) override {
    Fail(ErrorCode::kUnsupported, "Cannot move {}: an object store has no rename.", from);
  }

  std::vector<FileInfo> ListOldVersions(const std::string& prefix) override {
    return ListVersions(connection_, prefix);
  }
  void DeleteVersion(const FileInfo& version) override {
    DeleteBlob(version.path, connection_.BlobAt(version.path).WithVersionId(version.version));
  }
  std::optional<std::vector<std::string>> ListSoftDeleted(const std::string& prefix) override {
    return ListDeleted(connection_, prefix);
  }

  void Delete(const std::string& path) override { DeleteBlob(path, connection_.BlobAt(path)); }
  BatchDeleter* batch_deleter(const std::string& path) override {
    return deleter_.CanDelete(path) ? &deleter_ : nullptr;
  }

  std::unique_ptr<StagedOutput> Stage(const std::string& path,
                                      const std::string& /*hidden_directory*/) override {
    return staging_.Stage(path);
  }
  void Publish(const StagedFile& file) override { staging_.Publish(file, Staging::Existing::kRefuse); }
  void PublishOver(const StagedFile& file) override { staging_.Publish(file, Staging::Existing::kReplace); }
  void Discard(const StagedFile& file) override { staging_.Discard(file); }
  bool IsStaged(const StagedFile& file) override { return staging_.IsStaged(file); }
  std::vector<StagedFile> ListStaged(const std::string& directory) override {
    return ListUncommitted(connection_, directory);
  }

  void SyncDirectory(const std::string& /*path*/) override {}
  void MakeDirectory(const std::string& /*path*/) override {}

  // In a hierarchical namespace, a directory outlasts its files. The service deletes only an empty one.
  void RemoveDirectory(const std::string& path, Removal removal) override {
    if (!HasDirectories(path) || !IsDirectoryAt(path)) return;
    std::optional<std::vector<std::string>> directories = ListEmptyDirectories(connection_, path);
    if (!directories || (removal == Removal::kIfEmpty && !directories->empty())) return;
    directories->push_back(path);
    try {
      for (const std::string& directory : *directories) Delete(directory);
    } catch (const Rejection& rejection) {
      if (rejection.status != 409) throw;  // Another job has just put a file there.
    }
  }

 private:
  void ReadInto(const FileInfo& file, std::int64_t offset, std::span<char> out) {
    blobs::DownloadBlobOptions options;
    options.Range = Azure::Core::Http::HttpRange{offset, std::ssize(out)};
    options.AccessConditions.IfMatch = EtagOf(file);
    try {
      connection_.Try("read", file.path, [&] {
        const auto reply = connection_.BlobAt(file.path).Download(options);
        if (reply.Value.BlobSize != file.size) FailChanged(file);
        if (const std::int64_t sent = reply.Value.BodyStream->Length(); sent != std::ssize(out)) {
          Fail(ErrorCode::kIo, "Cannot read {}: asked for {} bytes at offset {}, the store sent {}.",
               file.path, out.size(), offset, sent);
        }
        reply.Value.BodyStream->ReadToCount(reinterpret_cast<std::uint8_t*>(out.data()), out.size());
      });
    } catch (const Rejection& rejection) {
      if (rejection.IsMissingBlob() || rejection.status == 412 || rejection.status == 416) FailChanged(file);
      throw;
    }
  }

  void Put(const std::string& path, std::string_view bytes, blobs::UploadBlockBlobOptions options,
           int* attempts = nullptr) {
    options.TransactionalContentHash = HashOf(Md5(bytes));
    connection_.Try("write", path, [&] {
      if (attempts != nullptr) ++*attempts;
      auto body = BodyOf(bytes);
      return connection_.BlobAt(path).Upload(body, options);
    });
  }

  // False if the name is taken.
  bool CreateOnly(const std::string& path, std::string_view bytes, const std::string& mark) {
    blobs::UploadBlockBlobOptions options;
    options.Metadata[kMarkKey] = mark;
    options.AccessConditions.IfNoneMatch = Azure::ETag::Any();
    int attempts = 0;
    try {
      Put(path, bytes, options, &attempts);
      return true;
    } catch (const Rejection& rejection) {
      if (rejection.IsTaken()) return false;
      // A 403 proves that nothing was written only if there was no earlier attempt, which might have landed.
      if (rejection.status == 403 && attempts == 1) throw NotWritten(rejection);
      throw;
    }
  }

  void AwaitCopy(const FileInfo& from, const std::string& to) {
    using Status = blobs::Models::CopyStatus;
    for (const Stopwatch waiting;; connection_.context().ThrowIfCancelled()) {
      const std::optional<blobs::Models::BlobProperties> copy = connection_.PropertiesOf(to);
      const Status status = copy ? copy->CopyStatus.ValueOr(Status::Failed) : Status::Failed;
      if (status == Status::Success) return;
      if (status != Status::Pending) {
        Delete(to);  // A failed copy leaves an empty blob.
        Fail(ErrorCode::kIo, "Cannot copy {}: the store gave up. Run the statement again.", from.path);
      }
      connection_.context().Sleep(kRequestBackoff.AfterWaiting(waiting.elapsed()));
    }
  }

  void DeleteBlob(const std::string& path, const blobs::BlobClient& blob) {
    try {
      connection_.Try("delete", path, [&] { return blob.Delete(); });
    } catch (const Rejection& rejection) {
      if (!rejection.IsMissingBlob()) throw;
    }
  }

  bool IsDirectoryAt(const std::string& path) {
    const auto blob = Address(path).key.empty() ? std::nullopt : connection_.PropertiesOf(path);
    return blob && IsDirectory(blob->Metadata);
  }

  // Whether the parent of the first directory that was asked about in this container is a blob of its own.
  bool HasDirectories(const std::string& path) {
    const std::string parent(ParentOf(path));
    if (Address(parent).key.empty()) return true;
    const std::scoped_lock lock(probing_);
    const std::string store(StoreOf(path));
    if (!has_directories_.contains(store)) {
      const bool has_them = IsDirectoryAt(parent);
      has_directories_[store] = has_them;
    }
    return has_directories_[store];
  }

  Connection connection_;
  Staging staging_{connection_};
  AzureBatchDeleter deleter_{connection_};
  std::mutex probing_;
  // By StoreOf().
  std::map<std::string, bool> honours_create_only_;
  std::map<std::string, bool> has_directories_;
};

// A catalog does not choose where the user's own token goes, so its keys are not used.
std::unique_ptr<Storage> OpenAzure(const Options& options, const Context& context,
                                   const KeySource& /*keys*/) {
  return std::make_unique<AzureStorage>(options, context);
}

std::string ScopeOf(std::string_view path, const Options& options) {
  return Format("azure.account.{}.", Account::NameOf(Address(path), options));
}

// A hierarchical namespace lists `a/b` before `a-b`, unlike the order of their bytes.
constexpr StoreAbilities kAbilities{.lists_in_order = false};

}  // namespace
}  // namespace lochan::azure

namespace lochan {

constinit const StoreType kAzure{.scheme = "abfss",
                                 .other_schemes = "abfs wasb wasbs",
                                 .hadoop_scheme = "abfss",
                                 .bucket_punctuation = "-.@",
                                 .canonical = azure::CanonicalPath,
                                 .option_prefix = "azure.",
                                 .option_scope = azure::ScopeOf,
                                 .abilities = azure::kAbilities,
                                 .open = azure::OpenAzure};

constinit const StoreType kAzureOfOneAccount{.scheme = "az",
                                             .other_schemes = "azure",
                                             .hadoop_scheme = "az",
                                             .bucket_punctuation = "-.@",
                                             .canonical = azure::CanonicalPath,
                                             .option_prefix = "azure.",
                                             .option_scope = azure::ScopeOf,
                                             .abilities = azure::kAbilities,
                                             .open = azure::OpenAzure};

}  // namespace lochan
