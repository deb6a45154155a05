#include "table/paimon/read/file_locator.h"

#include <unordered_set>

namespace lochan::paimon {

FileLocator::FileLocator(const PaimonTable& table, const std::optional<Snapshot>& snapshot) : table_(table) {
  // A table with only a hash index needs no look at its index manifest.
  if (!table.layout().has_vectors && table.layout().has_key()) return;
  for (const IndexFile& index : table.manifests().IndexFiles(snapshot)) {
    if (index.vectors.empty()) continue;
    const FileInfo location{table.layout().PathOf(index), index.size};
    for (const auto& [data_file, offset, length, rows] : index.vectors)
      vectors_[data_file] = {location, {offset, length}, rows};
  }
}

std::vector<DataFile> FileLocator::Locate(const Entries& files) const {
  const Layout& layout = table_.layout();
  const std::string directory = files.empty() ? "" : layout.BucketPath(files[0]->bucket);
  std::vector<DataFile> located;
  for (const Entry* file : files) {
    located.push_back(
        {file,
         &table_.history().Schema(file->schema_id).schema,
         {file->external_path ? layout.PathOf(*file) : JoinPath(directory, file->name), file->size}});
    if (const DataFile::Vector* vector = VectorOf(file->name)) located.back().vector = *vector;
  }
  return located;
}

const DataFile::Vector* FileLocator::VectorOf(const std::string& file) const {
  const auto found = vectors_.find(file);
  return found != vectors_.end() ? &found->second : nullptr;
}

Positions FileLocator::DeletedIn(const std::string& file) const {
  const DataFile::Vector* vector = VectorOf(file);
  return vector != nullptr ? ReadVector(table_.storage(), *vector) : Positions();
}

std::int64_t FileLocator::CountDeletedIn(const std::string& file) const {
  const DataFile::Vector* vector = VectorOf(file);
  return vector != nullptr && vector->rows ? *vector->rows
                                           : static_cast<std::int64_t>(DeletedIn(file).cardinality());
}

bool FileLocator::DeletesSameRows(const std::string& file, const FileLocator& other) const {
  const DataFile::Vector* a = VectorOf(file);
  const DataFile::Vector* b = other.VectorOf(file);
  if (a == nullptr || b == nullptr) return a == b;
  if (a->index_file.path == b->index_file.path && a->range.offset == b->range.offset) return true;
  return CountDeletedIn(file) == other.CountDeletedIn(file) && DeletedIn(file) == other.DeletedIn(file);
}

Entries FilesWithOtherVectors(const PaimonTable& table, const std::optional<Snapshot>& before,
                              const Snapshot& after) {
  if (!table.layout().has_vectors || !before || before->index_manifest == after.index_manifest) return {};
  const FileLocator old_vectors(table, before);
  const FileLocator new_vectors(table, after);
  std::unordered_set<std::string_view> old_files;
  for (const Entry* file : table.Files(before)) old_files.insert(file->name);
  Entries files = table.Files(after);
  std::erase_if(files, [&](const Entry* file) {
    return !old_files.contains(file->name) || old_vectors.DeletesSameRows(file->name, new_vectors);
  });
  return files;
}

}  // namespace lochan::paimon
