#pragma once

#include "options/options.h"
#include "storage/storage.h"
#include "table/table.h"

/// After `sys.add_files`, an Iceberg table needs the files of a directory table. That table then has the
/// property `format-table.files-shared-with`. A note in its directory repeats the property for any table that
/// adopts the directory later.
namespace lochan {

/// The names of the tables that need this one's files, separated by commas. Empty if there are none.
std::string TablesSharingFilesOf(const TableDefinition& table);

/// For a statement that would delete files of the table, or let them be deleted later.
void RefuseIfFilesAreShared(const TableDefinition& table);

/// Makes the note say what the table's property says.
void NoteSharing(Storage& storage, const TableDefinition& table);

/// Sets the property from the note at `location`, or at the table of which that is a partition.
void InheritSharing(Storage& storage, std::string_view location, Options& options);

}  // namespace lochan
