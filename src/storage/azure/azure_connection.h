#pragma once

#include <azure/storage/blobs.hpp>
#include <map>
#include <mutex>

#include "base/tasks/backoff.h"
#include "lochan/error.h"
#include "storage/azure/azure_address.h"
#include "storage/storage.h"
#include "storage/throttle.h"

namespace lochan::azure {

namespace blobs = Azure::Storage::Blobs;

/// The key of the metadata that holds a random mark. After a lost reply, a writer reads the mark to learn
/// whether a blob is its own.
inline constexpr const char* kMarkKey = "lochanmark";

/// The service has answered with an error.
class Rejection : public Error {
 public:
  Rejection(const Error& error, int status, std::string name)
      : Error(error), status(status), name(std::move(name)) {}

  bool IsMissingBlob() const { return status == 404 && (name == "BlobNotFound" || name == "PathNotFound"); }
  /// Whether a create-only write found the name taken.
  bool IsTaken() const {
    return name == "BlobAlreadyExists" || name == "PathAlreadyExists" || name == "ConditionNotMet";
  }

  int status;
  std::string name;
};

/// The SDK's clients, made at the first request, and the rules for retrying and reporting their failures.
/// Thread-safe.
class Connection {
 public:
  Connection(Options options, const Context& context) : options_(std::move(options)), context_(context) {}

  const Context& context() const { return context_; }
  const blobs::BlobContainerClient& ContainerOf(std::string_view path);
  blobs::BlockBlobClient BlobAt(std::string_view path) {
    return ContainerOf(path).GetBlockBlobClient(Address(path).key);
  }
  Backoff NewBackoff() const;

  /// Calls `attempt` until it succeeds, fails for good, or the attempts are used up. Throws "Cannot <action>
  /// <path>: <cause>. <remedy>", as a Rejection if the service gave the cause.
  template <typename Attempt>
  auto Try(std::string_view action, std::string_view path, const Attempt& attempt) {
    for (Backoff backoff = NewBackoff();;) {
      try {
        Throttle::Permit permit(throttle_);
        try {
          return attempt();
        } catch (const Azure::Storage::StorageException& problem) {
          if (problem.StatusCode == Azure::Core::Http::HttpStatusCode::ServiceUnavailable)
            permit.MarkThrottled();
          throw;
        }
      } catch (const std::exception&) {
        WaitOrThrow(action, path, backoff);
      }
    }
  }

  /// Nothing if there is no such blob, or it has only uncommitted blocks.
  std::optional<blobs::Models::BlobProperties> PropertiesOf(const std::string& path);
  bool HasMark(const std::string& path, const std::string& mark);
  /// How far the store's clock is ahead of this machine's, by its last reply to PropertiesOf().
  std::int64_t ClockOffset(const std::string& path);

 private:
  /// Call it inside a catch block.
  void WaitOrThrow(std::string_view action, std::string_view path, Backoff& backoff) const;
  void RecordClockOffset(const std::string& path, const Azure::Core::Http::RawResponse& reply);

  const Options options_;
  const Context context_;
  Throttle throttle_;
  std::mutex mutex_;
  std::shared_ptr<Azure::Core::Http::HttpTransport> transport_;
  std::shared_ptr<Azure::Core::Credentials::TokenCredential> identity_;
  // By StoreOf().
  std::map<std::string, blobs::BlobContainerClient, std::less<>> containers_;
  std::map<std::string, std::int64_t> clock_offsets_;
};

/// Whether a blob stands for a directory, as in a hierarchical namespace, and as Hadoop writes them.
bool IsDirectory(const Azure::Storage::Metadata& metadata);
std::int64_t MillisOf(const Azure::DateTime& time);
/// Without quotes, which a header has and a listing may lack.
std::string TextOf(const Azure::ETag& etag);
Azure::ETag EtagOf(const FileInfo& file);
/// A request body that reads `bytes` in place.
Azure::Core::IO::MemoryBodyStream BodyOf(std::string_view bytes);
Azure::Storage::ContentHash HashOf(std::string_view md5);

}  // namespace lochan::azure
