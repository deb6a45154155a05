#include "catalog/view_files.h"

#include "base/errors.h"
#include "base/random.h"
#include "base/text.h"
#include "catalog/paimon_rest/rest_views.h"
#include "storage/bulk.h"

namespace lochan {
namespace {

std::string TextOfFile(const View& view) {
  return nlohmann::json{{"id", RandomUuid()},
                        {"schema", rest::ViewToJson(view)},
                        {"createdAt", NowMillis()},
                        {"updatedAt", NowMillis()}}
      .dump(2);
}

}  // namespace

std::string ViewPath(const std::string& warehouse, const TableName& name) {
  return Format("{}/_lochan/views/{}.db/{}", warehouse, Lower(name.database), Lower(name.table));
}

std::vector<std::string> ViewFiles::List(const std::string& database) {
  std::vector<std::string> names;
  for (const FileInfo& file : ListAll(*storage_, {.prefix = ViewPath(warehouse_, {database, ""})}).files) {
    if (!IsHiddenName(FileNameOf(file.path))) names.emplace_back(FileNameOf(file.path));
  }
  return names;
}

std::optional<View> ViewFiles::Find(const TableName& name) {
  const std::string path = ViewPath(warehouse_, name);
  const std::optional<std::string> text = storage_->ReadAll(path);
  if (!text) return std::nullopt;
  try {
    return rest::ViewFromJson(name, ParseJson(*text).at("schema"));
  } catch (const nlohmann::json::exception&) {
    Fail(ErrorCode::kCorrupt, "The view {} is damaged. Delete {}, and create the view again.",
         name.ToString(), path);
  }
}

bool ViewFiles::Create(const View& view) {
  return storage_->Create(ViewPath(warehouse_, view.name), TextOfFile(view));
}

void ViewFiles::Replace(const View& view) {
  storage_->Write(ViewPath(warehouse_, view.name), TextOfFile(view));
}

void ViewFiles::Drop(const TableName& name) { storage_->Delete(ViewPath(warehouse_, name)); }

}  // namespace lochan
