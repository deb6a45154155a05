#pragma once

#include <arrow/type_fwd.h>

#include "schema/data_type.h"

namespace lochan {

/// Refuses rows that break NOT NULL or a declared length, at any depth. `first_row` numbers them for the
/// message.
void CheckRows(const arrow::RecordBatch& rows, const std::vector<Field>& fields, std::int64_t first_row);

}  // namespace lochan
