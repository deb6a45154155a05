#include "table/paimon/write/index_edit.h"

#include <algorithm>
#include <unordered_set>

#include "base/errors.h"
#include "base/tasks/task_window.h"
#include "base/text.h"
#include "options/paimon_options.h"
#include "storage/stores.h"
#include "table/paimon/write/data_files.h"

namespace lochan::paimon {

void IndexEdit::DropPartitions(const std::set<std::string>& partitions) {
  std::erase_if(files_, [&](const IndexFile& file) { return partitions.contains(file.bucket.partition); });
}

void IndexEdit::TakePartitions(const std::set<std::string>& partitions, const Snapshot& snapshot) {
  DropPartitions(partitions);
  std::ranges::copy_if(table_.manifests().IndexFiles(snapshot), std::back_inserter(files_),
                       [&](const IndexFile& file) { return partitions.contains(file.bucket.partition); });
}

void IndexEdit::PutHashes(const std::map<Bucket, IndexFile>& files) {
  std::erase_if(files_, [&](const IndexFile& file) {
    return file.type == IndexFile::kHashes && files.contains(file.bucket);
  });
  for (const auto& [bucket, file] : files) files_.push_back(file);
}

void IndexEdit::ChangeVectors(const Entries& gone, const DeletedRows& deleted) {
  std::unordered_set<std::string_view> gone_names;
  for (const Entry* file : gone) gone_names.insert(file->name);

  // Java allows a bucket only one file of vectors. Without buckets, only the files with a changed vector are
  // replaced.
  std::map<Bucket, std::vector<IndexFile>> replaced;
  for (const auto& [bucket, vectors] : deleted) replaced[bucket];
  std::erase_if(files_, [&](const IndexFile& file) {
    const auto added = deleted.find(file.bucket);
    const auto changes = [&](const IndexFile::Vector& vector) {
      return gone_names.contains(vector.data_file) ||
             (added != deleted.end() &&
              (table_.layout().bucket_mode != BucketMode::kNone || added->second.contains(vector.data_file)));
    };
    const bool is_empty_and_replaced =
        file.type == IndexFile::kVectors && file.vectors.empty() && added != deleted.end();
    if (!is_empty_and_replaced && std::ranges::none_of(file.vectors, changes)) return false;
    replaced[file.bucket].push_back(file);
    return true;
  });

  const std::vector<std::pair<Bucket, std::vector<IndexFile>>> buckets(replaced.begin(), replaced.end());
  std::vector<std::optional<IndexFile>> stored(buckets.size());
  ForEach(table_.context(), RequestWidth(table_.location()), buckets.size(), [&](std::size_t i) {
    const auto& [bucket, old_files] = buckets[i];
    std::map<std::string, Positions> vectors;
    if (const auto added = deleted.find(bucket); added != deleted.end()) vectors = added->second;
    for (const IndexFile& file : old_files) {
      std::optional<std::string> bytes;
      for (const IndexFile::Vector& vector : file.vectors) {
        if (gone_names.contains(vector.data_file)) continue;
        if (!bytes) bytes = ReadIndex(table_, file);
        try {
          vectors[vector.data_file] |= ParsePaimonVector(std::string_view(*bytes).substr(vector.offset));
        } catch (const std::exception&) {
          throw MetadataError(table_.layout().PathOf(file));
        }
      }
    }
    if (!vectors.empty()) stored[i] = StoreVectors(bucket, vectors);
  });
  for (std::optional<IndexFile>& file : stored) {
    if (file) files_.push_back(std::move(*file));
  }
}

IndexFile IndexEdit::StoreVectors(const Bucket& bucket,
                                  const std::map<std::string, Positions>& vectors) const {
  const bool is_wide = table_.schema().options.Flag(option::kWideVectors);
  IndexFile file{.bucket = bucket, .type = std::string(IndexFile::kVectors), .count = std::ssize(vectors)};
  std::string bytes = "\1";  // The format's version.
  for (const auto& [name, positions] : vectors) {
    if (!is_wide && positions.maximum() > INT32_MAX) {
      Fail(ErrorCode::kUnsupported, "{} has more rows than a vector of 32 bits can delete. Set '{}'.", name,
           option::kWideVectors.key);
    }
    const std::string blob = is_wide ? EncodeDeletionVector(positions) : EncodeNarrowVector(positions);
    // Only a wide vector's length includes its size and checksum.
    file.vectors.push_back({name, std::ssize(bytes), std::ssize(blob) - (is_wide ? 0 : 8),
                            static_cast<std::int64_t>(positions.cardinality())});
    bytes += blob;
  }
  return StoreIndex(table_.layout(), output_, std::move(file), bytes);
}

void IndexEdit::FollowCopies(const std::map<std::string, std::string>& copies, bool copies_all) {
  std::unordered_set<std::string_view> in_head;
  for (const IndexFile& file : before_) in_head.insert(file.name);
  for (IndexFile& file : files_) {
    bool follows = copies_all && !in_head.contains(file.name);
    for (IndexFile::Vector& vector : file.vectors) {
      const auto copy = copies.find(vector.data_file);
      if (copy == copies.end()) continue;
      vector.data_file = copy->second;
      follows = true;
    }
    if (!follows) continue;
    const std::string bytes = ReadIndex(table_, file);
    file.external_path.reset();
    file = StoreIndex(table_.layout(), output_, file, bytes);
  }
}

void IndexEdit::CheckIsKnown() const {
  for (const std::vector<IndexFile>* files : {&before_, &files_}) {
    for (const IndexFile& file : *files) {
      if (file.type == IndexFile::kHashes || file.type == IndexFile::kVectors) continue;
      Fail(ErrorCode::kUnsupported,
           "{} has an index of the type {}, which lochan cannot keep up to date. Use Flink or Spark.",
           table_.name(), Excerpt(file.type));
    }
  }
}

}  // namespace lochan::paimon
