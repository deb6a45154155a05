#pragma once

#include "table/paimon/paimon_table.h"

/// Paimon changes a column's type without touching its files. Readers cast a value straight from the type in
/// which it was written, and wrap, round or null one that does not fit.
namespace lochan::paimon {

/// Whether some field has a type in `after` that may not hold its values in `before`.
bool HasNarrowedColumn(const TableSchema& before, const TableSchema& after);

/// Refuses a change of types that would alter a value of a live file. It reads the columns and files where
/// that can be.
void CheckValuesSurvive(const PaimonTable& table, const TableSchema& before, const TableSchema& after);

/// The same for files of a past snapshot, which are about to be read with today's types.
void CheckFilesFitTypes(const PaimonTable& table, const Snapshot& snapshot, const Entries& files);

}  // namespace lochan::paimon
