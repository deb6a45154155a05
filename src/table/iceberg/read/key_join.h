#pragma once

#include <functional>
#include <vector>

#include "base/tasks/context.h"
#include "format/file_format.h"

namespace lochan::iceberg {

/// Finds the rows that equality deletes remove, by way of temporary files. About a thousandth of the deleted
/// keys is in memory at a time.
///
/// `deletes` have the columns `keys`, which are not nested, and a BIGINT: the delete's sequence number.
/// `rows` have the same and two more BIGINTs, which `on_deleted` is given for each row whose key has a delete
/// with a later number.
void JoinKeys(const std::vector<Field>& keys, RowSource& deletes, RowSource& rows, const Context& context,
              const std::function<void(std::int64_t file, std::int64_t position)>& on_deleted);

}  // namespace lochan::iceberg
