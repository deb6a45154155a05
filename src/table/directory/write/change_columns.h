#pragma once

#include "table/directory/directory_table.h"

/// Other engines find a file's columns by name, or by position. So a directory table's columns change
/// together with all its files, in one commit.
namespace lochan {

/// Whether the files that were written for one schema would be misread under the other, by lochan or by
/// others.
bool NeedsNewFiles(const TableSchema& before, const TableSchema& after);

/// Rewrites every file for the new columns. A column keeps its values if it keeps its id.
WriteSummary RewriteColumns(const DirectoryTable& table, TableSchema after);

/// As TableKind::Replace().
WriteSummary ReplaceColumnsAndRows(const DirectoryTable& table, TableSchema after, RowSource& rows);

}  // namespace lochan
