#pragma once

#include "format/file_format.h"
#include "table/write/file_stager.h"
#include "table/write/gather.h"

#include <list>

namespace lochan {

/// Sees the rows of one file as they are written.
class FileObserver {
 public:
  virtual ~FileObserver() = default;
  virtual void Add(const arrow::RecordBatch& rows) = 0;
};

struct WrittenFile {
  StagedFile staged;
  std::int64_t rows = 0;
  std::shared_ptr<FileObserver> observer;
};

/// How a write's files are made.
struct FileRules {
  static FileRules From(std::shared_ptr<const FileFormat> format, std::vector<Field> fields,
                        const Options& options);

  std::shared_ptr<const FileFormat> format;
  std::vector<Field> fields;
  std::int64_t target_size = 0;
  std::int64_t target_rows = 0;
  std::function<std::shared_ptr<FileObserver>()> new_observer;  ///< Optional.
};

/// How the names of new files start. Refuses what a plain file name could not.
std::string FilePrefix(const Options& options);

/// Puts ranges of rows into groups of about `limit` bytes, and splits larger ones.
class Grouper {
 public:
  using Sink = std::function<void(std::vector<RowRange> group, std::int64_t bytes)>;

  Grouper(std::int64_t limit, Sink sink) : limit_(limit), sink_(std::move(sink)) {}

  void Add(const RowRange& rows, std::int64_t bytes);
  void Flush();

 private:
  std::int64_t limit_;
  Sink sink_;
  std::vector<RowRange> ranges_;
  std::int64_t bytes_ = 0;
};

/// Stages one partition's rows, starting another file at the target size or row count.
/// Destroying it discards the open file, but not the finished ones.
class RollingWriter {
 public:
  /// Stages the partition's file number `index`.
  using NewFile = std::function<std::unique_ptr<StagedOutput>(std::size_t index)>;

  /// `rules` must outlive the writer. With a `stager`, full files are staged in the background: wait for it
  /// before files() and before destroying the writer.
  RollingWriter(const FileRules& rules, NewFile new_file, FileStager* stager = nullptr)
      : rules_(rules), new_file_(std::move(new_file)), stager_(stager) {}

  /// `bytes` is the rows' size in memory.
  void Write(const std::shared_ptr<arrow::RecordBatch>& rows, std::int64_t bytes);

  /// Writes the open file's footer and frees the encoder. Finish() does so too, if this was not called.
  void Seal();
  /// Stages the open file, if there is one. More rows start another.
  void Finish();
  void DiscardOpenFile();

  /// The files whose staging has finished.
  std::vector<WrittenFile> files() const;

 private:
  void Roll();
  /// The step that stages the open file, which it takes over.
  Executor::Task TakeOpenFile();
  const FileRules& rules_;
  NewFile new_file_;
  FileStager* stager_;
  std::unique_ptr<StagedOutput> output_;
  std::unique_ptr<FileWriter> writer_;
  std::shared_ptr<FileObserver> observer_;
  std::int64_t rows_in_file_ = 0;
  double bytes_given_ = 0;
  double compression_ = 1;        ///< Bytes in the file for each byte in memory, as last seen.
  std::list<WrittenFile> files_;  ///< One that is not staged has no path.
};

}  // namespace lochan
