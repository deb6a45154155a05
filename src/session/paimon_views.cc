#include "session/paimon_views.h"

#include <algorithm>

#include "base/format.h"
#include "base/text.h"
#include "storage/bulk.h"

namespace lochan {

std::string PaimonViewPath(const AttachedCatalog& home, const TableName& name) {
  return Format("{}/_lochan/views/{}.db/{}", home.warehouse(), Lower(name.database), Lower(name.table));
}

std::vector<std::string> ListPaimonViews(const AttachedCatalog& home, const std::string& database) {
  std::vector<std::string> names;
  if (!home.has_warehouse() || home.catalog().traits().keeps_files) return names;
  for (const FileInfo& file :
       ListAll(*home.storage(), {.prefix = PaimonViewPath(home, {database, ""}), .skip_hidden = true}).files)
    names.emplace_back(FileNameOf(file.path));
  std::ranges::sort(names);
  return names;
}

}  // namespace lochan
