#pragma once

#include <arrow/io/type_fwd.h>

#include <memory>

#include "storage/input_file.h"

/// Adapts lochan's input and output files to Arrow's I/O interfaces.
namespace lochan {

std::shared_ptr<arrow::io::RandomAccessFile> AsArrowFile(InputFile file);

/// Closing the stream does not finish `output`, which must outlive it.
std::shared_ptr<arrow::io::OutputStream> AsArrowStream(StagedOutput& output);

}  // namespace lochan
