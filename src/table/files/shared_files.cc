#include "table/files/shared_files.h"

#include "base/errors.h"
#include "base/text.h"
#include "options/option_list.h"

namespace lochan {
namespace {

std::string SharingNoteOf(std::string_view location) {
  return JoinPath(location, "_lochan/files-shared-with");
}

}  // namespace

std::string TablesSharingFilesOf(const TableDefinition& table) {
  return table.schema.options.Text(option::kFilesSharedWith);
}

void RefuseIfFilesAreShared(const TableDefinition& table) {
  if (TablesSharingFilesOf(table).empty()) return;
  const std::string name = table.name.ToString();
  const std::string remedy =
      table.name.database.empty()
          ? "delete " + SharingNoteOf(table.location)
          : Format("run ALTER TABLE {} UNSET TBLPROPERTIES ('{}')", name, option::kFilesSharedWith.key);
  Fail(ErrorCode::kInvalidArgument,
       "The files of {} were added to {}, and this statement could delete them. "
       "If no table needs them any more, {}.",
       name, TablesSharingFilesOf(table), remedy);
}

void NoteSharing(Storage& storage, const TableDefinition& table) {
  if (const std::string names = TablesSharingFilesOf(table); names.empty()) {
    storage.Delete(SharingNoteOf(table.location));
  } else {
    storage.Write(SharingNoteOf(table.location), names);
  }
}

void InheritSharing(Storage& storage, std::string_view location, Options& options) {
  std::optional<std::string> names = storage.ReadAll(SharingNoteOf(location));
  while (!names && FileNameOf(location).contains('=')) {
    location = ParentOf(location);
    names = storage.ReadAll(SharingNoteOf(location));
  }
  if (names) options.Set(option::kFilesSharedWith.key, *names);
}

}  // namespace lochan
