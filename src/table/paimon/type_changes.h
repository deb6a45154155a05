#pragma once

#include "table/paimon/paimon_table.h"

/// Paimon changes a column's type without touching its files. Readers cast the old values, and wrap, round or
/// null those that do not fit.
namespace lochan::paimon {

/// The positions in `after` of the columns in which some field has a type that may not hold its old values.
std::vector<int> NarrowedColumns(const TableSchema& before, const TableSchema& after);

/// Reads those columns of every live file, and refuses the change if it would alter a value.
void CheckValuesSurvive(const PaimonTable& table, const TableSchema& before, const TableSchema& after);

}  // namespace lochan::paimon
