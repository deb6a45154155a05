#pragma once

#include "format/file_format.h"
#include "table/iceberg/metadata/locate.h"

namespace lochan::iceberg {

/// Runs `open` on the file. Some writers record a wrong size, so if `open` fails and the store reports a
/// different size, it is run again with that size.
template <typename Open>
auto WithTrueSize(const std::shared_ptr<Storage>& storage, const FileInfo& recorded, const Open& open) {
  try {
    return open(InputFile(storage, recorded));
  } catch (const std::exception&) {
    const std::optional<FileInfo> found = storage->Stat(recorded.path);
    if (!found) {
      throw Error(ErrorCode::kNotFound,
                  "Cannot read " + recorded.path +
                      ": the table names it, but it does not exist. Its snapshot may have expired.");
    }
    if (found->size == recorded.size) throw;
    return open(InputFile(storage, *found));
  }
}

/// The reader for a file format as manifests name it. `path` is for the message if there is none.
const FileFormat& FormatNamed(const std::string& format, std::string_view path);
/// Opens a file, data or deletes, to read `request` from it by field id.
std::unique_ptr<FileReader> OpenFile(const std::shared_ptr<Storage>& storage, const FileInfo& recorded,
                                     const std::string& format, ReadRequest request,
                                     const BoundsTest& may_match);

/// The names and ids of a Parquet or ORC file's fields.
NameMapping FieldIdsIn(InputFile file, std::string_view format);

/// `count` BIGINTs from `first` on.
std::shared_ptr<arrow::Array> CountFrom(std::int64_t first, std::int64_t count);

/// The leaf values of a column that was read as PathTo() gives it. They are null where a parent row is null.
std::shared_ptr<arrow::Array> LeafValues(std::shared_ptr<arrow::Array> column);

}  // namespace lochan::iceberg
