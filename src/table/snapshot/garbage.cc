#include "table/snapshot/garbage.h"

#include "storage/bulk.h"
#include "storage/path.h"
#include "storage/stores.h"

namespace lochan {

void Garbage::AddData(const std::string& key, std::vector<std::string> paths) {
  std::erase_if(paths, [&](const std::string& path) {
    return !IsWithin(path, table_.location()) || path.contains("/../");
  });
  if (!paths.empty()) data_[key] = std::move(paths);
}

void Garbage::Delete() const {
  const auto remove = [&](const std::vector<std::string>& paths) {
    DeleteFiles(*table_.storage(), paths, table_.context(), RequestWidth(table_.location()));
  };
  std::vector<std::string> data;
  for (const auto& [key, paths] : data_) data.insert(data.end(), paths.begin(), paths.end());
  remove(data);
  for (const std::set<std::string>& paths : metadata_) remove({paths.begin(), paths.end()});
}

void IfStillThere(const std::function<void()>& read) {
  try {
    read();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kNotFound) throw;
  }
}

}  // namespace lochan
