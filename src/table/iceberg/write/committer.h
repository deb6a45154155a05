#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "table/iceberg/iceberg_table.h"
#include "table/iceberg/metadata/updates.h"
#include "table/iceberg/write/metadata_store.h"
#include "table/job/job.h"

namespace lochan::iceberg {

/// Commits changes to a table's metadata, as one job. The step that makes a change visible is
/// MetadataStore::Publish(). A crash before it leaves only files with the job's mark, which no metadata
/// names.
class Committer {
 public:
  /// `table` must outlive the committer. With `shared_job`, its files get that job's mark.
  explicit Committer(const IcebergTable& table, const std::string& shared_job = "");

  const IcebergTable& table() const { return table_; }
  Job& job() { return job_; }

  /// Says how to change the table's newest metadata; nothing for no commit. It is called for each attempt.
  using Change = std::function<std::optional<Updates>(const LocatedTable& head)>;
  enum class OldMetadata : std::uint8_t { kListed, kForgotten };
  /// Returns the new metadata; null if there was nothing to commit. Throws as CommitLoop::Run() does.
  std::shared_ptr<const LocatedTable> Commit(const Change& change,
                                             OldMetadata old_metadata = OldMetadata::kListed);
  std::int64_t attempts() const { return attempts_; }
  /// Whether Commit() found nothing more to do after an attempt whose outcome it never learned.
  bool has_attempt_in_doubt() const { return has_attempt_in_doubt_; }

  /// For a Change: stores a manifest or a manifest list, which is deleted again unless this attempt lands.
  /// Its name is `prefix`, something unique and `.avro`. Returns its path as the table is to record it.
  std::string StoreAvro(const LocatedTable& head, std::string_view prefix, std::string bytes);

  /// Has the metadata files go into this directory instead of the table's usual one.
  void UseDirectory(std::string directory) { directory_ = std::move(directory); }

 private:
  class Run;

  void WriteHeld();

  const IcebergTable& table_;
  Job job_;
  const std::unique_ptr<MetadataStore> store_;
  std::string directory_;
  std::int64_t attempts_ = 0;
  bool has_attempt_in_doubt_ = false;
  std::vector<std::string> written_;                       ///< By the running attempt.
  std::vector<std::pair<std::string, std::string>> held_;  ///< Paths and bytes that it has yet to write.
};

}  // namespace lochan::iceberg
