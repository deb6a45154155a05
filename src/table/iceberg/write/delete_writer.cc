#include "table/iceberg/write/delete_writer.h"

#include <arrow/api.h>
#include <algorithm>

#include "base/errors.h"
#include "base/tasks/task_window.h"
#include "options/iceberg_options.h"
#include "schema/rows.h"
#include "storage/stores.h"
#include "table/iceberg/metadata/partition_key.h"
#include "table/iceberg/write/data_writer.h"

namespace lochan::iceberg {
namespace {

struct DeletedRows {
  const DeleteIndex::File* file;
  Positions positions;
};

Entry EntryOfDeletes(const IcebergTable& table, const StagedFile& stored, const DeleteIndex::File& data) {
  return {{{table.located().Record(stored.path), data.spec_id, data.partition, kInherited}},
          {.size = stored.size},
          true};
}

// The data files are of one partition, and sorted by path.
Entry WritePositionFile(const IcebergTable& table, JobFiles& output, const FileRules& rules,
                        std::span<const DeletedRows> files) {
  constexpr std::size_t kRowsInGroup = 1 << 16;
  const DeleteIndex::File& first = *files.front().file;
  const std::unique_ptr<StagedOutput> file = output.Open(
      DirectoryFor(table, table.metadata().Spec(first.spec_id), first.partition), "-deletes.parquet");
  const std::unique_ptr<FileWriter> writer = rules.format->NewWriter(*file, rules.fields);
  std::int64_t count = 0;
  for (const auto& [data, positions] : files) {
    for (auto next = positions.begin(); next != positions.end();) {
      std::vector<std::int64_t> some;
      for (; next != positions.end() && some.size() < kRowsInGroup; ++next)
        some.push_back(static_cast<std::int64_t>(*next));
      const auto rows = std::ssize(some);
      writer->Write(arrow::RecordBatch::Make(
          ToArrowSchema(rules.fields), rows,
          {RepeatValue(rules.fields[0].type, data->path, rows), ArrayOfLongs(std::move(some))}));
      count += rows;
    }
  }
  writer->Close();

  Entry entry = EntryOfDeletes(table, file->Finish(), first);
  entry.details.format = "parquet";
  entry.details.rows = count;
  entry.details.metrics = {{kFilePathId, count, 0, std::nullopt, first.path, files.back().file->path}};
  if (files.size() == 1) entry.indexed.referenced_data_file = first.path;
  return entry;
}

std::vector<Entry> WritePositionFiles(const IcebergTable& table, JobFiles& output,
                                      std::vector<DeletedRows> files, bool by_partition) {
  std::ranges::sort(files, {}, [](const DeletedRows& rows) {
    return std::pair(PartitionKey(*rows.file), std::string_view(rows.file->path));
  });
  const auto share_a_file = [&](const DeletedRows& a, const DeletedRows& b) {
    return by_partition && PartitionKey(*a.file) == PartitionKey(*b.file);
  };
  const auto groups =
      std::ranges::to<std::vector<std::span<const DeletedRows>>>(files | std::views::chunk_by(share_a_file));
  const FileRules rules =
      RulesOfNewFiles(table, "parquet",
                      {{"file_path", {.nullable = false}, "", kFilePathId},
                       {"pos", {.kind = TypeKind::kBigInt, .nullable = false}, "", kPositionId}});
  std::vector<Entry> entries(groups.size());
  ForEach(
      table.context(), RequestWidth(table.location()), groups.size(),
      [&](std::size_t i) { entries[i] = WritePositionFile(table, output, rules, groups[i]); },
      "writing delete files");
  return entries;
}

// All the vectors go into one Puffin file.
std::vector<Entry> WriteVectors(const IcebergTable& table, JobFiles& output, std::vector<DeletedRows> files) {
  constexpr std::string_view kPuffinMagic = "PFA1";
  constexpr std::int32_t kPositionOfRowId = 2147483645;
  const std::unique_ptr<StagedOutput> file = output.Open(DataDirectoryOf(table), "-deletes.puffin");
  file->Write(kPuffinMagic);
  nlohmann::json blobs = nlohmann::json::array();
  std::vector<FileDetails> places;
  auto offset = std::ssize(kPuffinMagic);
  for (auto& [data, positions] : files) {
    const auto count = static_cast<std::int64_t>(positions.cardinality());
    const std::string blob = EncodeDeletionVector(std::move(positions));
    file->Write(blob);
    places.push_back({.format = "puffin", .rows = count, .offset = offset, .length = std::ssize(blob)});
    blobs.push_back(
        {{"type", "deletion-vector-v1"},
         {"fields", nlohmann::json::array({kPositionOfRowId})},
         {"snapshot-id", -1},
         {"sequence-number", -1},
         {"offset", offset},
         {"length", blob.size()},
         {"properties", {{"referenced-data-file", data->path}, {"cardinality", std::to_string(count)}}}});
    offset += std::ssize(blob);
  }
  // The footer's length is followed by four bytes of flags, none of which is set.
  const std::string footer =
      nlohmann::json{{"blobs", std::move(blobs)}, {"properties", {{"created-by", "lochan"}}}}.dump();
  const auto length_and_flags = std::bit_cast<std::array<char, 8>>(std::uint64_t{footer.size()});
  file->Write(Format("{0}{1}{2}{0}", kPuffinMagic, footer, std::string_view(length_and_flags)));

  const StagedFile stored = file->Finish();
  std::vector<Entry> entries;
  for (std::size_t i = 0; i < files.size(); ++i) {
    Entry& entry = entries.emplace_back(EntryOfDeletes(table, stored, *files[i].file));
    entry.indexed.kind = DeleteIndex::DeleteFile::Kind::kVector;
    entry.indexed.referenced_data_file = files[i].file->path;
    entry.details = std::move(places[i]);
    entry.details.size = stored.size;
  }
  return entries;
}

}  // namespace

void WriteDeletes(const IcebergTable& table, JobFiles& output, PlannedFiles files, PositionsByFile rows,
                  SnapshotUpdate& update) {
  const bool writes_vectors = table.metadata().format_version >= 3;
  const bool by_partition =
      !writes_vectors && table.options().Text(option::kDeleteGranularity) == "partition";
  // A vector hides all of its file's other positions, so it must have them. A delete file for one data file
  // takes the place of the earlier ones, so that they do not pile up.
  for (Task& task : files.tasks) {
    std::erase_if(task.deletes, [&](std::uint32_t number) {
      const DeleteIndex::DeleteFile& earlier = files.deletes[number];
      const bool is_replaced = !by_partition && OnlyDataFileOf(earlier) != nullptr;
      if (is_replaced) update.superseded.insert(IdentityOfDeletes(earlier, files.delete_details[number]));
      return !is_replaced && (!writes_vectors || earlier.kind == DeleteIndex::DeleteFile::Kind::kEquality);
    });
  }
  DeleteLoader loader(table.storage(), table.located(), files, table.context(), 0);
  std::vector<DeletedRows> deleted(files.tasks.size());
  ForEach(table.context(), RequestWidth(table.location()), deleted.size(), [&](std::size_t i) {
    const DeleteIndex::File& file = files.tasks[i].file;
    deleted[i] = {&file, loader.Take(i).positions | rows.at(file.path)};
  });

  std::vector<DeletedRows> partly;
  for (std::size_t i = 0; i < deleted.size(); ++i) {
    const bool is_emptied = std::cmp_equal(deleted[i].positions.cardinality(), files.tasks[i].rows);
    (is_emptied ? update.removed : update.deleted_from).push_back(*deleted[i].file);
    if (!is_emptied) partly.push_back(std::move(deleted[i]));
  }
  if (partly.empty()) return;
  std::ranges::move(writes_vectors ? WriteVectors(table, output, std::move(partly))
                                   : WritePositionFiles(table, output, std::move(partly), by_partition),
                    std::back_inserter(update.added));
}

}  // namespace lochan::iceberg
