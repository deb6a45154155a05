#include "input/text_rows.h"

#include <arrow/api.h>

#include "base/errors.h"

namespace lochan {
namespace {

class PieceRows final : public RowSource {
 public:
  PieceRows(const KnownFile& known, const ExaminedPiece& piece, const InputFile& file,
            const ReadRequest& request)
      : records_(known.layout.open(file, piece.text, known.names)),
        path_(file.path()),
        batch_(path_, known.layout.delimiter == 0, known.sources, request),
        rows_left_(piece.rows) {}

  std::shared_ptr<arrow::RecordBatch> Next() override {
    constexpr std::int64_t kBatchBytes = 8 << 20;
    batch_.Expect(rows_left_ + 1);
    const std::int64_t start = records_->rest().begin;
    while (!batch_.is_full() && records_->rest().begin - start < kBatchBytes && records_->Next(block_))
      batch_.Add(block_);
    rows_left_ -= batch_.rows();
    if (rows_left_ < 0 || (batch_.rows() == 0 && rows_left_ > 0))
      Fail(ErrorCode::kIo, "Cannot read {}: it has changed while it was read. Run the statement again.",
           path_);
    return batch_.rows() > 0 ? batch_.Finish() : nullptr;
  }

 private:
  const std::unique_ptr<InputRecords> records_;
  const std::string path_;
  BatchBuilder batch_;
  std::int64_t rows_left_;
  CellBlock block_;
};

class PiecesReader final : public FileReader {
 public:
  PiecesReader(std::shared_ptr<const KnownFile> known, InputFile file,
               std::shared_ptr<const ReadRequest> request)
      : known_(std::move(known)), file_(std::move(file)), request_(std::move(request)) {}

  std::vector<std::int64_t> PieceSizes() const override {
    std::vector<std::int64_t> sizes;
    for (const ExaminedPiece& piece : known_->pieces)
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
