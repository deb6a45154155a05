#pragma once

#include <arrow/record_batch.h>

#include <cstdint>

namespace lochan {

/// A hash of rows that does not depend on their order, and that adds up over batches. It is stored, so it
/// must be the same in every release. A double counts as the nearest float, since a sum's last digits vary
/// from run to run.
std::uint64_t DigestRows(const arrow::RecordBatch& rows);

}  // namespace lochan
