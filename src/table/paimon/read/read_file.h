#pragma once

#include "format/file_format.h"
#include "table/paimon/metadata/history.h"
#include "table/paimon/metadata/manifest.h"
#include "table/scan/deleted_rows.h"

namespace lochan::paimon {

/// A data file, with all it takes to read it.
struct DataFile {
  struct Vector {
    FileInfo index_file;
    ByteRange range;
    std::optional<std::int64_t> rows;  ///< How many it deletes, if that is recorded.
  };

  const Entry* entry = nullptr;
  const TableSchema* written_as = nullptr;
  FileInfo location;
  std::optional<Vector> vector;
  std::int64_t first_position = 0;  ///< See PositionField().

  /// The position of a table's column in the schema that the file was written with. -1 if the file lacks it.
  int PositionOf(const Field& column) const;
};

/// What to read from data files.
struct Projection {
  /// Columns of the table's schema as it is read, and perhaps the special ones of layout.h.
  std::vector<Field> columns;
  /// Skips row groups. Its columns are positions in `table`.
  Filter filter;
  std::vector<Field> table;
};

Positions ReadVector(const std::shared_ptr<Storage>& storage, const DataFile::Vector& vector);

/// Converts the rows to the projection's columns, whichever schema the file was written with, and leaves out
/// the rows in its deletion vector. Errors name the file.
std::unique_ptr<FileReader> OpenDataFile(const std::shared_ptr<Storage>& storage, const DataFile& file,
                                         const Projection& projection);

/// `parquet`, `orc` or `avro`, by the file's suffix.
std::string FormatOf(const Entry& file);

/// The rows of the files, one file after the other. The first file is opened at once, and each later file
/// when it is reached.
std::unique_ptr<RowSource> ReadInTurn(std::shared_ptr<Storage> storage, std::vector<DataFile> files,
                                      std::shared_ptr<const Projection> projection);

}  // namespace lochan::paimon
