#include "table/write/rolling_writer.h"

#include <arrow/record_batch.h>

#include <algorithm>

#include "base/errors.h"
#include "base/text.h"
#include "options/option_list.h"
#include "schema/partition_names.h"

namespace lochan {

FileRules FileRules::From(std::shared_ptr<const FileFormat> format, std::vector<Field> fields,
                          const Options& options) {
  return {std::move(format), std::move(fields), options.Number(option::kTargetFileSize),
          options.Has(option::kTargetFileRows) ? options.Number(option::kTargetFileRows) : INT64_MAX};
}

std::string FilePrefix(const Options& options) {
  std::string prefix = options.Text(option::kFilePrefix);
  if (IsHiddenName(prefix) || EscapePathName(prefix) != prefix || prefix.size() > 100) {
    Fail(ErrorCode::kInvalidArgument,
         "Option '{}' cannot be {}. It must be a plain file name of at most 100 bytes that does not start "
         "with '_' or '.'.",
         option::kFilePrefix.key, Excerpt(prefix));
  }
  return prefix;
}

void Grouper::Add(const RowRange& rows, std::int64_t bytes) {
  if (rows.rows == 0) return;
  const std::int64_t parts = std::clamp<std::int64_t>(bytes / limit_, 1, rows.rows);
  for (std::int64_t part = 0; part < parts; ++part) {
    const std::int64_t first = rows.rows * part / parts;
    ranges_.push_back({rows.view, rows.offset + first, rows.rows * (part + 1) / parts - first});
    bytes_ += bytes / parts;
    if (bytes_ >= limit_) Flush();
  }
}

void Grouper::Flush() {
  if (!ranges_.empty()) sink_(std::exchange(ranges_, {}), std::exchange(bytes_, 0));
}

// A file's size is known only after rows are encoded, so each write takes as many rows as should just fill
// it.
void RollingWriter::Write(const std::shared_ptr<arrow::RecordBatch>& rows, std::int64_t bytes) {
  const double row_bytes = std::max(1.0, static_cast<double>(bytes) / static_cast<double>(rows->num_rows()));
  for (std::int64_t done = 0; done < rows->num_rows();) {
    if (!output_) {
      output_ = new_file_(files_.size());
      writer_ = rules_.format->NewWriter(*output_, rules_.fields);
      if (rules_.new_observer) observer_ = rules_.new_observer();
      rows_in_file_ = 0;
      bytes_given_ = 0;
    }
    const auto room = static_cast<double>(rules_.target_size - writer_->size());
    const auto fitting = static_cast<std::int64_t>(room / compression_ / row_bytes);
    const std::int64_t count = std::min(
        {rows->num_rows() - done, rules_.target_rows - rows_in_file_, std::max<std::int64_t>(fitting, 1)});
    const std::shared_ptr<arrow::RecordBatch> slice = rows->Slice(done, count);
    writer_->Write(slice);
    if (observer_) observer_->Add(*slice);
    done += count;
    rows_in_file_ += count;
    bytes_given_ += static_cast<double>(count) * row_bytes;
    compression_ = std::max(0.05, static_cast<double>(writer_->size()) / bytes_given_);
    if (rows_in_file_ >= rules_.target_rows ||
        writer_->size() >= rules_.target_size - rules_.target_size / 16)
      Roll();
  }
}

void RollingWriter::Seal() {
  if (writer_) writer_->Close();
  writer_.reset();
}

Executor::Task RollingWriter::TakeOpenFile() {
  Seal();
  WrittenFile& file = files_.emplace_back(StagedFile(), rows_in_file_, observer_);
  return [&file, output = std::move(output_)] { file.staged = output->Finish(); };
}

void RollingWriter::Roll() {
  // An upload holds the part that is on its way, and the next.
  constexpr std::int64_t kMostHeld = 16 << 20;
  const std::int64_t held = std::min(writer_->size(), kMostHeld);
  if (stager_ != nullptr) {
    stager_->Start(held, TakeOpenFile());
  } else {
    Finish();
  }
}

void RollingWriter::Finish() {
  if (!output_) return;
  Executor::Task stage = TakeOpenFile();
  if (stager_ != nullptr) {
    stager_->Run(std::move(stage));
  } else {
    stage();
  }
}

std::vector<WrittenFile> RollingWriter::files() const {
  std::vector<WrittenFile> staged;
  std::ranges::copy_if(files_, std::back_inserter(staged),
                       [](const WrittenFile& file) { return !file.staged.path.empty(); });
  return staged;
}

void RollingWriter::DiscardOpenFile() {
  writer_.reset();
  output_.reset();
}

}  // namespace lochan
