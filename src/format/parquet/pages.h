#pragma once

#include <memory>

#include "storage/input_file.h"

namespace parquet {
class FileMetaData;
class ParquetFileReader;
}  // namespace parquet

namespace lochan {

/// Arrow's reader of the file, except that Snappy and zstd pages are unpacked by the faster functions of
/// decompress.h. It verifies the pages' checksums. Do not call PreBuffer(), which assumes Arrow's own reader.
std::unique_ptr<parquet::ParquetFileReader> OpenPages(const InputFile& file,
                                                      const std::shared_ptr<parquet::FileMetaData>& footer);

}  // namespace lochan
