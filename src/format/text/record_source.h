#pragma once

#include "format/file_format.h"

namespace lochan {

/// What to do with a record that cannot be read as a row.
enum class Leniency : std::uint8_t { kFail, kNullBadFields, kDropBadRows };

/// Builds batches from a text file, record by record, and accounts for the malformed ones.
class RecordSource : public RowSource {
 public:
  /// `lenient_option` is the setting that a message offers for going on past bad rows; it may be empty.
  RecordSource(std::shared_ptr<const ReadRequest> request, std::string path, Leniency leniency,
               std::string lenient_option);
  ~RecordSource() override;

  std::shared_ptr<arrow::RecordBatch> Next() final;

 protected:
  /// Reads one record, and calls EndRow() if it appended a value to every builder. False at the end.
  virtual bool ReadRecord() = 0;

  const ReadRequest& request() const { return *request_; }
  Leniency leniency() const { return leniency_; }
  /// By position in the projection.
  arrow::ArrayBuilder& builder(std::size_t position) { return *builders_[position]; }
  /// `bytes` is about the record's size.
  void EndRow(std::size_t bytes);

  /// The fields whose values must be parsed: the projected ones, or all of them under kDropBadRows, because
  /// which rows are dropped must not depend on the query's columns.
  const std::vector<int>& checked_fields() const { return checked_fields_; }

  /// Reports a malformed record: throws under kFail, and otherwise counts it. `field` is -1 if the whole
  /// record is at fault.
  void Malformed(std::int64_t line, int field, std::string_view problem);
  void Warn(const std::string& message) const;

 private:
  std::shared_ptr<const ReadRequest> request_;
  std::string path_;
  Leniency leniency_;
  std::string lenient_option_;
  std::shared_ptr<arrow::Schema> schema_;
  std::vector<int> checked_fields_;
  std::vector<std::unique_ptr<arrow::ArrayBuilder>> builders_;
  std::int64_t rows_ = 0;
  std::size_t bytes_ = 0;
  bool ended_ = false;
  std::int64_t malformed_rows_ = 0;
  bool record_counted_ = false;
  std::string first_problem_;
};

/// A reader for a file that is one piece. `open` is called with the file once its start has been fetched.
std::unique_ptr<FileReader> ReadWhole(InputFile file,
                                      std::function<std::unique_ptr<RowSource>(InputFile)> open);

}  // namespace lochan
