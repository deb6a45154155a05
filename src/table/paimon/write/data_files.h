#pragma once

#include "table/job/job.h"
#include "table/paimon/metadata/stats.h"
#include "table/paimon/paimon_table.h"
#include "table/snapshot/job_files.h"
#include "table/write/rolling_writer.h"

namespace lochan::paimon {

/// Makes the data, changelog and index files of one write or compaction. Each file is written straight to its
/// final path, where readers ignore it until a snapshot names it. Thread-safe.
class DataFiles {
 public:
  /// The files' names get the mark of `job`. If `job` is a worker of `shared_job`, the files are only staged,
  /// and Staged() lists them.
  DataFiles(const PaimonTable& table, Job& job, const std::string& shared_job = "");

  std::vector<StagedFile> Staged() const;
  /// As JobFiles::DiscardStaged().
  [[noreturn]] void DiscardStaged(const Error& failure) const;

  /// Refuses options and columns that no file could be written with.
  static void Validate(const TableSchema& schema, const Layout& layout);

  const FileRules& rules() const { return rules_; }
  /// Files below this size are worth compacting.
  std::int64_t small_size() const { return rules_.target_size / 10 * 7; }

  enum class Content : std::uint8_t { kData, kChangelog };
  /// Opens new files in the bucket's directory.
  RollingWriter::NewFile In(const Bucket& bucket, Content content = Content::kData);
  JobFiles& indexes() { return indexes_; }

  /// Copies one of the table's files, and describes the copy.
  Entry Copy(const Entry& file);

  /// For a table with a primary key. `rows` have the table's columns, a sequence number and a row kind.
  /// Returns them as a data file holds them: the key, the sequence number, the row kind, and then the table's
  /// columns.
  std::shared_ptr<arrow::RecordBatch> WithKeys(const arrow::RecordBatch& rows) const;

  /// Entries for a bucket's files. An append table's rows are numbered from `first_sequence` on.
  std::vector<Entry> Describe(const Bucket& bucket, const std::vector<WrittenFile>& files,
                              std::int64_t first_sequence = 0) const;

  /// These delete files that this object made, even after a cancellation. A failure is only a warning.
  void DeleteAll();
  void DeleteDataBut(const std::vector<Entry>& kept);
  void DeleteIndexesBut(const std::vector<IndexFile>& kept);

 private:
  const PaimonTable& table_;
  FileRules rules_;
  std::shared_ptr<arrow::Schema> schema_;
  std::vector<StatsMode> modes_;
  Job& job_;
  JobFiles files_;
  JobFiles changelog_;
  JobFiles indexes_;
};

/// Writes batches of any size as one bucket's files, in row groups of a good size.
class RunWriter {
 public:
  RunWriter(const PaimonTable& table, DataFiles& output, Bucket bucket,
            DataFiles::Content content = DataFiles::Content::kData);
  RunWriter(const RunWriter&) = delete;
  RunWriter& operator=(const RunWriter&) = delete;

  /// With a primary key, the rows are as for DataFiles::WithKeys().
  void Add(const std::shared_ptr<arrow::RecordBatch>& rows);
  void AddAll(RowSource& rows);
  std::vector<Entry> Finish(std::int64_t first_sequence = 0);

 private:
  const PaimonTable& table_;
  DataFiles& output_;
  const Bucket bucket_;
  RollingWriter writer_;
  Grouper groups_;
};

/// Stores an index file, and gives `file` its name and size.
IndexFile StoreIndex(const Layout& layout, JobFiles& output, IndexFile file, std::string_view bytes);
/// The content of one.
std::string ReadIndex(const PaimonTable& table, const IndexFile& file);

}  // namespace lochan::paimon
