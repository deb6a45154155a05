#include "format/text/record_source.h"

#include <arrow/api.h>

#include "base/arrow_status.h"
#include "base/format.h"
#include "base/text.h"
#include "format/conform.h"
#include "storage/stores.h"

namespace lochan {
namespace {

class WholeFile final : public FileReader {
 public:
  WholeFile(InputFile file, std::function<std::unique_ptr<RowSource>(InputFile)> open)
      : file_(std::move(file)), open_(std::move(open)) {}

  std::vector<std::int64_t> PieceSizes() const override { return {Start().length}; }

  std::unique_ptr<RowSource> Load(std::size_t /*piece*/) const override {
    InputFile file = file_;
    file.Preload({Start()});
    return open_(std::move(file));
  }

 private:
  ByteRange Start() const {
    return {0, std::min<std::int64_t>(file_.size(), AbilitiesOf(file_.path()).is_remote ? 8 << 20 : 0)};
  }

  InputFile file_;
  std::function<std::unique_ptr<RowSource>(InputFile)> open_;
};

}  // namespace

RecordSource::RecordSource(std::shared_ptr<const ReadRequest> request, std::string path, Leniency leniency,
                           std::string lenient_option)
    : request_(std::move(request)),
      path_(std::move(path)),
      leniency_(leniency),
      lenient_option_(std::move(lenient_option)) {
  std::vector<Field> projected;
  for (const int field : request_->projection) {
    projected.push_back(request_->fields[field]);
    builders_.push_back(Unwrap(arrow::MakeBuilder(projected.back().type.ToArrow())));
  }
  schema_ = ToArrowSchema(projected);
  for (int field = 0; field < std::ssize(request_->fields); ++field) {
    if (leniency == Leniency::kDropBadRows || std::ranges::contains(request_->projection, field))
      checked_fields_.push_back(field);
  }
}

// The warning comes from the destructor, so that a query that stops early also reports its malformed rows.
RecordSource::~RecordSource() {
  if (malformed_rows_ == 0) return;
  Warn(Format("{} has {}, {}. The first is at {}.", path_, Counted(malformed_rows_, "malformed row"),
              leniency_ == Leniency::kDropBadRows ? "left out" : "read as far as possible", first_problem_));
}

std::shared_ptr<arrow::RecordBatch> RecordSource::Next() {
  constexpr std::size_t kBatchBytes = 8 << 20;
  while (!ended_ && rows_ < kBatchRows && bytes_ < kBatchBytes) {
    record_counted_ = false;
    ended_ = !ReadRecord();
  }
  if (rows_ == 0) return nullptr;
  arrow::ArrayVector columns;
  for (const auto& column : builders_) columns.push_back(Unwrap(column->Finish()));
  bytes_ = 0;
  return arrow::RecordBatch::Make(schema_, std::exchange(rows_, 0), std::move(columns));
}

void RecordSource::EndRow(std::size_t bytes) {
  ++rows_;
  bytes_ += bytes;
}

void RecordSource::Malformed(std::int64_t line, int field, std::string_view problem) {
  if (std::exchange(record_counted_, true)) return;
  if (first_problem_.empty()) {
    first_problem_ = Format("line {}{}: {}", line,
                            field < 0 ? "" : Format(", column '{}'", request_->fields[field].name), problem);
  }
  if (leniency_ == Leniency::kFail) {
    Fail(ErrorCode::kCorrupt, "Cannot read {}: {}. Correct the file{}.", path_, first_problem_,
         lenient_option_.empty() ? "" : ", or go on past such rows with " + lenient_option_);
  }
  ++malformed_rows_;
}

void RecordSource::Warn(const std::string& message) const {
  if (request_->warn) request_->warn(message);
}

std::unique_ptr<FileReader> ReadWhole(InputFile file,
                                      std::function<std::unique_ptr<RowSource>(InputFile)> open) {
  return std::make_unique<WholeFile>(std::move(file), std::move(open));
}

}  // namespace lochan
