#pragma once

#include "table/job/job.h"
#include "table/paimon/metadata/stats.h"
#include "table/paimon/paimon_table.h"
#include "table/snapshot/job_files.h"
#include "table/write/rolling_writer.h"

namespace lochan::paimon {

/// Makes the data files of one write or compaction. Each file is written straight to its final path, where
/// readers ignore it until a snapshot names it. Thread-safe.
class DataFiles {
 public:
  /// The files' names get the mark of `job`. If `job` is a worker of `shared_job`, the files are only staged,
  /// and written() lists them.
  DataFiles(const PaimonTable& table, Job& job, const std::string& shared_job = "");

  const JobFiles& written() const { return files_; }

  /// Refuses options and columns that no file could be written with.
  static void Validate(const TableSchema& schema, const Layout& layout);

  const FileRules& rules() const { return rules_; }
  /// Files below this size are worth compacting.
  std::int64_t small_size() const { return rules_.target_size / 10 * 7; }

  /// Opens new files in the bucket's directory.
  RollingWriter::NewFile In(const Bucket& bucket);

  /// Copies one of the table's files, and describes the copy.
  Entry Copy(const Entry& file);

  /// For a table with a primary key. `rows` have the table's columns, a sequence number and a row kind.
  /// Returns them as a data file holds them: the key, the sequence number, the row kind, and then the table's
  /// columns.
  std::shared_ptr<arrow::RecordBatch> WithKeys(const arrow::RecordBatch& rows) const;

  /// Entries for a bucket's files. An append table's rows are numbered from `first_sequence` on.
  std::vector<Entry> Describe(const Bucket& bucket, const std::vector<WrittenFile>& files,
                              std::int64_t first_sequence = 0) const;

  /// Deletes every file that this object made, except those in `kept`, even after a cancellation. A failure
  /// is only a warning.
  void DeleteAllBut(const std::vector<Entry>& kept = {});

 private:
  const PaimonTable& table_;
  FileRules rules_;
  std::shared_ptr<arrow::Schema> schema_;
  std::vector<StatsMode> modes_;
  Job& job_;
  JobFiles files_;
};

}  // namespace lochan::paimon
