#pragma once

#include "format/cell_text.h"
#include "format/codec.h"
#include "format/dialect.h"
#include "format/file_format.h"
#include "format/text/text_input.h"

namespace lochan {

/// What CSV, JSON and text share: a row is a line, and the whole file may be compressed.
class LineFormat : public FileFormat {
 public:
  LineFormat(const Options& options, const OptionInfo& line_delimiter);

  std::string suffix() const final { return "." + std::string(name()) + codec_.suffix(); }
  std::int64_t block_size() const final { return std::int64_t{8} << 20; }
  std::unique_ptr<FileWriter> NewWriter(StagedOutput& output, const std::vector<Field>& fields) const final;

  /// Infers the spelling of timestamps from the first rows, and from the file's name whether Spark wrote it.
  Dialect ReadDialect(const InputFile& file, const std::vector<Field>& fields,
                      const std::vector<Field>& keys) const final;
  const Dialect& dialect() const { return dialect_; }

  struct Column {
    const Field& field;
    const CellText& text;
    const arrow::Array& values;
  };

  /// Neither Header() nor AppendRow() adds the line delimiter.
  virtual std::optional<std::string> Header(const std::vector<Field>& /*fields*/) const {
    return std::nullopt;
  }
  virtual void AppendRow(const std::vector<Column>& columns, std::int64_t row, std::string& out) const = 0;

  const std::string& line_delimiter() const { return line_delimiter_; }

 protected:
  const TextEncoding& encoding() const { return encoding_; }
  /// The delimiter to give to readers. Empty for LF and CRLF, which makes a reader accept any usual line end.
  std::string CustomLineDelimiter() const {
    return line_delimiter_ == "\n" || line_delimiter_ == "\r\n" ? "" : line_delimiter_;
  }

 private:
  Dialect dialect_;
  Codec codec_;
  TextEncoding encoding_;
  std::string line_delimiter_;
};

/// Whether a file is named as Spark's are: `part-00000-<uuid>-c000.csv`.
bool IsNamedBySpark(std::string_view path);

/// An option's characters, with `\t`, `\n`, `\r`, `\001` and `\u0001` read as Spark and Hive read them.
std::string CharactersOf(const Options& options, const OptionInfo& option);

/// The same, for an option that must be one ASCII character.
char CharacterOf(const Options& options, const OptionInfo& option);

std::shared_ptr<const FileFormat> MakeCsvFormat(const Options& options);
std::shared_ptr<const FileFormat> MakeJsonFormat(const Options& options);
std::shared_ptr<const FileFormat> MakeTextFormat(const Options& options);

}  // namespace lochan
