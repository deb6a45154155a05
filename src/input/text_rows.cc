#include "input/text_rows.h"

#include <arrow/api.h>

#include "base/arrow_status.h"
#include "base/errors.h"
#include "format/conform.h"
#include "input/cell_columns.h"

namespace lochan {
namespace {

class PieceRows final : public RowSource {
 public:
  PieceRows(const KnownFile& known, const SurveyedFile::Piece& piece, const InputFile& file,
            const ReadRequest& request)
      : records_(known.layout.open(file, piece.text, known.names)),
        path_(file.path()),
        is_json_(known.layout.delimiter == 0),
        rows_left_(piece.rows) {
    for (const int field : request.projection) {
      const auto found = known.sources.find(fields_.emplace_back(request.fields[field]).name);
      sources_.push_back(found != known.sources.end() ? found->second : ColumnSource());
      builders_.push_back(Unwrap(arrow::MakeBuilder(fields_.back().type.ToArrow())));
    }
    schema_ = ToArrowSchema(fields_);
    text_bytes_.resize(fields_.size());
  }

  std::shared_ptr<arrow::RecordBatch> Next() override {
    constexpr std::int64_t kBatchBytes = 8 << 20;
    const std::int64_t most_rows = std::min<std::int64_t>(kBatchRows, rows_left_ + 1);
    Reserve(most_rows);
    std::int64_t rows = 0;
    const std::int64_t start = records_->rest().begin;
    while (rows < most_rows && records_->rest().begin - start < kBatchBytes && records_->Next(block_)) {
      for (std::size_t i = 0; i < fields_.size(); ++i) AppendColumn(i);
      rows += std::ssize(block_.lines());
    }
    rows_left_ -= rows;
    if (rows_left_ < 0 || (rows == 0 && rows_left_ > 0))
      Fail(ErrorCode::kIo, "Cannot read {}: it has changed while it was read. Run the statement again.",
           path_);
    if (rows == 0) return nullptr;
    arrow::ArrayVector columns;
    for (std::size_t i = 0; i < fields_.size(); ++i) {
      if (fields_[i].type.is_text())
        text_bytes_[i] = static_cast<arrow::StringBuilder&>(*builders_[i]).value_data_length();
      columns.push_back(Unwrap(builders_[i]->Finish()));
    }
    return arrow::RecordBatch::Make(schema_, rows, std::move(columns));
  }

 private:
  // A builder that grows copies its values. A batch's text takes about as much as the last one's.
  void Reserve(std::int64_t rows) {
    for (std::size_t i = 0; i < fields_.size() && rows > 1; ++i) {
      Check(builders_[i]->Reserve(rows + CellBlock::kMostRows));
      if (fields_[i].type.is_text())
        Check(static_cast<arrow::StringBuilder&>(*builders_[i]).ReserveData(text_bytes_[i] / 16 * 17));
    }
  }

  void AppendColumn(std::size_t i) {
    const auto [position, conventions] = sources_[i];
    if (position >= block_.width()) return Check(builders_[i]->AppendNulls(std::ssize(block_.lines())));
    if (const auto bad =
            AppendCells(block_.column(position), fields_[i].type, conventions, is_json_, *builders_[i])) {
      Fail(ErrorCode::kCorrupt, "Cannot read {}: line {}, column '{}': {}. Correct the file.", path_,
           block_.lines()[bad->row], fields_[i].name, bad->problem);
    }
  }

  const std::unique_ptr<InputRecords> records_;
  const std::string path_;
  const bool is_json_;
  std::int64_t rows_left_;
  CellBlock block_;
  std::shared_ptr<arrow::Schema> schema_;
  // For each column that is read.
  std::vector<Field> fields_;
  std::vector<ColumnSource> sources_;
  std::vector<std::unique_ptr<arrow::ArrayBuilder>> builders_;
  std::vector<std::int64_t> text_bytes_;
};

class PiecesReader final : public FileReader {
 public:
  PiecesReader(std::shared_ptr<const KnownFile> known, InputFile file,
               std::shared_ptr<const ReadRequest> request)
      : known_(std::move(known)), file_(std::move(file)), request_(std::move(request)) {}

  std::vector<std::int64_t> PieceSizes() const override {
    std::vector<std::int64_t> sizes;
    for (const SurveyedFile::Piece& piece : known_->pieces)
      sizes.push_back(TextInput::FirstRead(file_, piece.text).length);
    return sizes;
  }

  std::unique_ptr<RowSource> Load(std::size_t piece) const override {
    InputFile file = file_;
    file.Preload({TextInput::FirstRead(file, known_->pieces[piece].text)});
    return std::make_unique<PieceRows>(*known_, known_->pieces[piece], file, *request_);
  }

 private:
  std::shared_ptr<const KnownFile> known_;
  InputFile file_;
  std::shared_ptr<const ReadRequest> request_;
};

}  // namespace

std::unique_ptr<FileReader> ReadKnownFile(std::shared_ptr<const KnownFile> known, InputFile file,
                                          std::shared_ptr<const ReadRequest> request) {
  return std::make_unique<PiecesReader>(std::move(known), std::move(file), std::move(request));
}

}  // namespace lochan
