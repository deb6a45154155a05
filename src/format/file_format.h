#pragma once

#include <arrow/type_fwd.h>

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "format/field_ids.h"
#include "lochan/error.h"
#include "options/options.h"
#include "schema/filter.h"
#include "storage/input_file.h"

namespace lochan {

struct Dialect;

/// What to read from a file.
struct ReadRequest {
  /// The columns that the table keeps in its files. One that a file lacks reads as null.
  std::vector<Field> fields;
  /// Positions in `fields`. Batches have these columns, in this order and with the table's types.
  std::vector<int> projection;
  /// Optional. Receives warnings about malformed rows that a lenient table tolerated, and about guesses made
  /// in reading a text file.
  std::function<void(const std::string&)> warn;
  /// Optional. Called, perhaps more than once, for each column or nested field that the file has and `fields`
  /// lacks. JSON reports them as its rows are read; other formats, when the file is opened or a piece is
  /// read.
  std::function<void(const std::string& name)> on_undeclared;
  /// If set, columns are found by field id instead of by name.
  std::optional<FieldIdRules> field_ids;
  /// Optional. Is told the file's columns when it is opened.
  std::function<void(const std::vector<FileColumn>&)> on_columns;
  /// If set, a file whose footer has a different row count is refused.
  std::optional<std::int64_t> rows;
  /// Whether to apply what a footer says about its writer's calendar, time zone and CHAR padding. Off for
  /// Paimon and Iceberg tables, whose specifications define what a file's numbers mean.
  bool applies_writer_conventions = false;
  /// The table's `orc.timestamp-ltz.legacy.type`.
  bool shifted_orc_instants = false;
};

/// Says whether rows within the given bounds, by position in ReadRequest::fields, may be wanted.
using BoundsTest = std::function<bool(const std::function<Bounds(int field)>&)>;

/// A run of rows, read once, from one thread at a time.
class RowSource {
 public:
  virtual ~RowSource() = default;
  /// Null at the end.
  virtual std::shared_ptr<arrow::RecordBatch> Next() = 0;

  /// Lets batches hold text as a dictionary and decimals in 64 bits, where the file stores them so. Call it
  /// before the first Next(). A wrapper that inspects values must not forward this call to its source.
  virtual void AllowCompact() {}
};

/// A batch with `schema`, except that compact columns (see AllowCompact()) keep their own types.
std::shared_ptr<arrow::RecordBatch> BatchOf(std::shared_ptr<arrow::Schema> schema, std::int64_t rows,
                                            arrow::ArrayVector columns);

/// The given columns of `rows`, in the given order.
std::unique_ptr<RowSource> SelectColumns(std::unique_ptr<RowSource> rows, std::vector<int> columns);

/// An opened file, as pieces (row groups, stripes) that can be read side by side.
class FileReader {
 public:
  virtual ~FileReader() = default;

  /// For each piece that may hold wanted rows, about how many bytes Load() fetches.
  virtual std::vector<std::int64_t> PieceSizes() const = 0;

  /// The position in the file of a piece's first row, counting the pieces that were left out.
  virtual std::int64_t FirstRow(std::size_t /*piece*/) const { return 0; }

  /// Does the I/O for a piece, and leaves the decoding to the result, which may outlive the reader.
  /// Thread-safe.
  virtual std::unique_ptr<RowSource> Load(std::size_t piece) const = 0;
};

class FileWriter {
 public:
  virtual ~FileWriter() = default;
  /// In Parquet, each call makes one row group.
  virtual void Write(const std::shared_ptr<arrow::RecordBatch>& rows) = 0;
  /// The bytes handed to the output so far.
  virtual std::int64_t size() const = 0;
  virtual void Close() = 0;
};

/// A file format with one table's options. Thread-safe.
class FileFormat {
 public:
  virtual ~FileFormat() = default;

  /// The format that `file.format` names. Refuses options that it cannot honour.
  static std::shared_ptr<const FileFormat> From(const Options& options);

  /// `parquet`, `orc`, ...
  virtual std::string_view name() const = 0;
  /// How the names of new files end: `.parquet`.
  virtual std::string suffix() const = 0;
  /// The most rows, by their size in memory, to give to one FileWriter::Write().
  virtual std::int64_t block_size() const = 0;

  /// About what an open file's encoder holds, whatever rows it has been given.
  virtual std::int64_t EncoderMemory(const std::vector<Field>& /*fields*/) const { return 0; }
  /// Refuses columns that the format cannot hold.
  virtual void CheckFields(const std::vector<Field>& /*fields*/) const {}

  /// `may_match` may be empty; it is used only during this call.
  virtual std::unique_ptr<FileReader> OpenReader(InputFile file, std::shared_ptr<const ReadRequest> request,
                                                 const BoundsTest& may_match) const = 0;

  /// The row count from the footer, in one request if the footer is small. Nothing for a format without
  /// footers.
  virtual std::optional<std::int64_t> CountRows(const InputFile& /*file*/) const { return std::nullopt; }

  /// The file's columns; nothing for a format without footers. A column or field of the null type is given as
  /// a row without fields.
  virtual std::optional<std::vector<Field>> ReadColumns(const InputFile& /*file*/) const {
    return std::nullopt;
  }

  /// Whether ReadRequest::applies_writer_conventions may change what is read of these columns.
  virtual bool MayNeedWriterConventions(const InputFile& /*file*/,
                                        const std::vector<Field>& /*fields*/) const {
    return true;
  }
  /// How the file spells `fields`, which are a table's columns; `keys` are its partition keys.
  virtual Dialect ReadDialect(const InputFile& file, const std::vector<Field>& fields,
                              const std::vector<Field>& keys) const;

  /// The name of a column or nested field that the file has, but that is in neither `fields` nor
  /// `other_names`. Empty if there is none. It reads a footer, a header, or all of a JSON file.
  std::string FindUndeclaredColumn(const InputFile& file, const std::vector<Field>& fields,
                                   const std::vector<std::string>& other_names) const;

  /// `output` must outlive the writer.
  virtual std::unique_ptr<FileWriter> NewWriter(StagedOutput& output,
                                                const std::vector<Field>& fields) const = 0;
};

/// The exception being handled, reworded to name the file. Call it inside a catch block.
Error ReadError(std::string_view path,
                std::string_view remedy =
                    "Replace the file, or correct the table's definition if it does not describe it.");

}  // namespace lochan
