#include "session/stored_macros.h"

#include "base/errors.h"
#include "base/text.h"
#include "storage/bulk.h"

namespace lochan {

std::vector<std::string> StoredMacros::List() const {
  std::vector<std::string> names;
  if (!home_.has_warehouse()) return names;
  for (const FileInfo& file : ListAll(*home_.storage(), {.prefix = PathOf("")}).files) {
    if (IsValidName(FileNameOf(file.path))) names.emplace_back(FileNameOf(file.path));
  }
  return names;
}

std::optional<std::string> StoredMacros::Find(const std::string& name) const {
  return home_.has_warehouse() && IsValidName(name) ? home_.storage()->ReadAll(PathOf(name)) : std::nullopt;
}

bool StoredMacros::Store(const std::string& name, std::string_view definition, bool replaces) const {
  if (!home_.has_warehouse()) {
    Fail(ErrorCode::kUnsupported,
         "Cannot store the macro {}: macros are kept in the warehouse, and this session has none. Write "
         "CREATE "
         "TEMPORARY MACRO.",
         name);
  }
  if (home_.dry_run()) return replaces || !Find(name);
  if (!replaces) return home_.storage()->Create(PathOf(name), definition);
  home_.storage()->Write(PathOf(name), definition);
  return true;
}

void StoredMacros::Drop(const std::string& name) const {
  if (!home_.dry_run()) home_.storage()->Delete(PathOf(name));
}

std::string StoredMacros::PathOf(const std::string& name) const {
  return Format("{}/_lochan/macros/{}", home_.warehouse(), Lower(name));
}

}  // namespace lochan
