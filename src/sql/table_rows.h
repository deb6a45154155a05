#pragma once

#include "table/partition_spec.h"

/// Brings the rows of a query or a frame to a table's columns.
namespace lochan {

/// The table's columns that the PARTITION clause fills.
using Constants = std::map<int, Value>;

Constants ConstantsOf(const WritableTable& table, const PartitionPattern& values);

/// Refuses an unknown name, a column given twice, and a partition key that nothing fills.
std::vector<int> ColumnsNamed(const WritableTable& table, const std::vector<std::string>& names,
                              const Constants& constants);

/// Widens `rows` to all of the table's columns. `rows` fill the columns `targets`, whose types they must
/// have, and `constants` fill theirs. Any other column has its default, or is null.
std::unique_ptr<RowSource> InTableShape(const WritableTable& table, std::unique_ptr<RowSource> rows,
                                        std::vector<int> targets, Constants constants);

/// What an overwrite replaces. Without `dynamic`, the table's option says.
WriteMode OverwriteMode(const WritableTable& table, const BoundSpec& spec, std::optional<bool> dynamic = {});

}  // namespace lochan
