#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <span>

namespace lochan {

/// Copies at least one batch, all of one schema, into a single one. `places` says where each row goes.
std::shared_ptr<arrow::RecordBatch> Scatter(const arrow::RecordBatchVector& batches,
                                            std::span<const std::uint32_t> places);

}  // namespace lochan
