#pragma once

#include "table/job/job.h"
#include "table/paimon/paimon_table.h"

namespace lochan::paimon {

/// Writes the manifests of one commit, over all its attempts, and remembers them.
class ManifestWriter {
 public:
  /// Its files get the mark of `job`.
  ManifestWriter(const PaimonTable& table, Job& job);

  /// Writes the entries, starting a new manifest whenever one reaches the target size.
  std::vector<Manifest> Write(const Entries& entries);
  /// Writes a delta list early, outside the lock. WriteLists() reuses it if the delta has not changed.
  void PrepareDelta(const std::vector<Manifest>& manifests);
  /// These return the file's name. WriteLists() must follow.
  Snapshot::List WriteChangelogList(const std::vector<Entry>& files);
  std::string WriteIndexManifest(const std::vector<IndexFile>& files);
  /// Gives the snapshot its two lists, and makes all that was written durable.
  void WriteLists(const std::vector<Manifest>& base, const std::vector<Manifest>& delta, Snapshot& snapshot);

  /// The same files in fewer manifests, if a merge is due. Only the first call merges, since a commit that is
  /// losing races should be quick. Later calls reuse that result if its inputs still start the list, and
  /// otherwise return the list unchanged.
  std::vector<Manifest> Merge(std::vector<Manifest> manifests);
  /// The same files in manifests without deletes, of which at most one is small.
  std::vector<Manifest> MergeAll(const std::vector<Manifest>& manifests);

  /// Deletes the files that this writer made, except those that `published` names. Pass null if nothing was
  /// published.
  void DeleteAllBut(const Snapshot* published);

 private:
  std::string NewName(std::string_view start);
  std::string EncodeList(const std::vector<Manifest>& manifests, Snapshot::List& list);
  std::vector<Manifest> MergeRuns(const std::vector<Manifest>& manifests);
  bool IsSettled(const Manifest& manifest) const;

  const PaimonTable& table_;
  Job& job_;
  const std::int64_t target_size_;
  const std::string stem_;
  std::vector<std::string> written_;
  std::map<std::string, std::vector<Manifest>> lists_;
  std::optional<Snapshot::List> prepared_;
  std::optional<std::vector<Manifest>> merged_from_;
  std::vector<Manifest> merged_into_;
};

}  // namespace lochan::paimon
