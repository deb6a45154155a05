#include "table/iceberg/delete_loader.h"

#include <algorithm>
#include <numeric>

#include "base/errors.h"
#include "base/tasks/task_window.h"
#include "storage/stores.h"
#include "table/iceberg/open_file.h"
#include "table/iceberg/partition_key.h"
#include "table/scan/row_key.h"

namespace lochan::iceberg {
namespace {

using Kind = DeleteIndex::DeleteFile::Kind;

// Files with the same key are loaded together.
std::string SourceKey(const DeleteIndex::DeleteFile& file, const FileDetails& details) {
  if (file.kind != Kind::kEquality) return file.file.path;
  std::string key(1, '\0');
  for (const std::int32_t id : details.equality_ids) key += Format("{},", id);
  return key + (file.unpartitioned ? "" : ";" + PartitionKey(file.file));
}

void ForEachBatch(const FileReader& file, const Context& context,
                  const std::function<void(const arrow::RecordBatch&)>& read) {
  for (std::size_t piece = 0, pieces = file.PieceSizes().size(); piece < pieces; ++piece) {
    const std::unique_ptr<RowSource> rows = file.Load(piece);
    while (const std::shared_ptr<arrow::RecordBatch> batch = rows->Next()) {
      context.ThrowIfCancelled();
      read(*batch);
    }
  }
}

}  // namespace

DeleteLoader::DeleteLoader(std::shared_ptr<Storage> storage, const LocatedTable& table,
                           const PlannedFiles& plan, const Context& context)
    : storage_(std::move(storage)),
      table_(table),
      plan_(plan),
      context_(context),
      source_of_file_(plan.deletes.size(), UINT32_MAX) {
  context_.executor = &Executor::Inner();
  std::unordered_map<std::string, std::uint32_t> by_key;
  for (std::uint32_t task = 0; task < plan.tasks.size(); ++task) {
    for (const std::uint32_t file : plan.tasks[task].deletes) {
      if (source_of_file_[file] == UINT32_MAX) {
        source_of_file_[file] =
            by_key.emplace(SourceKey(plan.deletes[file], plan.delete_details[file]), by_key.size())
                .first->second;
        sources_.resize(by_key.size());
        sources_[source_of_file_[file]].files.push_back(file);
      }
      Source& source = sources_[source_of_file_[file]];
      if (source.tasks.empty() || source.tasks.back() != task) source.tasks.push_back(task);
      source.waiting = source.tasks.size();
    }
  }
}

// The first task that needs a source claims and loads it. A task loads all its claims before it waits for
// those of other tasks, so tasks cannot deadlock.
Deletes DeleteLoader::Take(std::size_t task) {
  std::vector<Source*> needed;
  for (const std::uint32_t file : plan_.tasks[task].deletes)
    needed.push_back(&sources_[source_of_file_[file]]);
  std::ranges::sort(needed);
  needed.erase(std::ranges::unique(needed).begin(), needed.end());
  if (needed.empty()) return {};

  std::promise<void> promise;
  const std::shared_future<void> ours = promise.get_future();
  std::vector<Source*> claimed;
  std::vector<std::shared_future<void>> loads;
  std::unique_lock lock(mutex_);
  for (Source* source : needed) {
    if (!source->loaded.valid()) {
      source->loaded = ours;
      claimed.push_back(source);
    }
    loads.push_back(source->loaded);
  }
  lock.unlock();
  try {
    Load(claimed);
    promise.set_value();
  } catch (const std::exception&) {
    promise.set_exception(std::current_exception());
  }
  for (const std::shared_future<void>& load : loads) load.get();

  lock.lock();
  Deletes deletes;
  if (auto entry = positions_.extract(static_cast<std::uint32_t>(task)))
    deletes.positions = std::move(entry.mapped());
  for (Source* source : needed) {
    if (source->keys) deletes.keys.push_back(source->keys);
    if (--source->waiting == 0) source->keys.reset();
  }
  return deletes;
}

void DeleteLoader::Load(const std::vector<Source*>& sources) {
  if (sources.empty()) return;
  TaskWindow window(context_, RequestWidth(LocationOf(sources[0]->files[0]).path));
  const auto start = [&](std::uint32_t file, std::function<void()> read) {
    window.Add(file, [this, file, read = std::move(read)] {
      try {
        read();
      } catch (const std::exception&) {
        throw IcebergReadError(LocationOf(file).path);
      }
    });
  };
  for (Source* source : sources) {
    const std::uint32_t first = source->files[0];
    if (plan_.deletes[first].kind == Kind::kPositions)
      start(first, [this, source] { ReadPositions(*source); });
    if (plan_.deletes[first].kind == Kind::kVector) start(first, [this, source] { ReadVectors(*source); });
    if (plan_.deletes[first].kind != Kind::kEquality) continue;
    source->keys = std::make_shared<EqualityKeys>();
    for (const std::int32_t id : plan_.delete_details[first].equality_ids)
      source->keys->columns.push_back(table_.metadata().FindInAnySchema(id).value());
    for (const std::uint32_t file : source->files)
      start(file, [this, file, source] { ReadKeys(file, *source->keys); });
  }
  window.Wait();
}

FileInfo DeleteLoader::LocationOf(std::uint32_t file) const {
  return {table_.Resolve(plan_.deletes[file].file.path), plan_.delete_details[file].size};
}

void DeleteLoader::AddPositions(std::uint32_t task, Positions positions) {
  const std::scoped_lock lock(mutex_);
  if (const auto [entry, is_new] = positions_.try_emplace(task); is_new) {
    entry->second = std::move(positions);
  } else {
    entry->second |= positions;
  }
}

// Rows for data files that are not planned, or that this file does not apply to, are not kept.
void DeleteLoader::ReadPositions(const Source& source) {
  struct Target {
    std::uint32_t task;
    Positions positions;
  };
  std::unordered_map<std::string_view, Target> targets;
  for (const std::uint32_t task : source.tasks) targets[plan_.tasks[task].file.path].task = task;
  static const auto kNames = std::make_shared<const NameMapping>(
      NameMapping{.children = {{{"file_path"}, kFilePathId}, {{"pos"}, kPositionId}}});
  const ReadRequest request{.fields = {{.name = "file_path", .id = kFilePathId},
                                       {.name = "pos", .type = {TypeKind::kBigInt}, .id = kPositionId}},
                            .projection = {0, 1},
                            .field_ids = FieldIdRules{.name_mapping = kNames}};
  const std::uint32_t file = source.files[0];
  ForEachBatch(*OpenFile(storage_, LocationOf(file), plan_.delete_details[file].format, request, {}),
               context_, [&](const arrow::RecordBatch& batch) {
                 const auto paths = std::static_pointer_cast<arrow::StringArray>(batch.column(0));
                 const auto positions = std::static_pointer_cast<arrow::Int64Array>(batch.column(1));
                 if (paths->null_count() + positions->null_count() > 0)
                   Fail(ErrorCode::kCorrupt, "a row of it lacks its file_path or pos");
                 auto target = targets.end();
                 for (std::int64_t row = 0; row < batch.num_rows(); ++row) {
                   if (row == 0 || paths->GetView(row) != paths->GetView(row - 1))
                     target = targets.find(paths->GetView(row));
                   if (target != targets.end())
                     target->second.positions.add(static_cast<std::uint64_t>(positions->Value(row)));
                 }
               });
  for (auto& [path, target] : targets) {
    if (!target.positions.isEmpty()) AddPositions(target.task, std::move(target.positions));
  }
}

void DeleteLoader::ReadVectors(const Source& source) {
  std::unordered_map<std::string_view, std::uint32_t> task_of_path;
  for (const std::uint32_t task : source.tasks) task_of_path[plan_.tasks[task].file.path] = task;
  std::vector<ByteRange> ranges;
  for (const std::uint32_t file : source.files)
    ranges.push_back({plan_.delete_details[file].offset.value(), plan_.delete_details[file].length.value()});
  const InputFile puffin = WithTrueSize(storage_, LocationOf(source.files[0]), [&](InputFile input) {
    input.Preload(ranges);
    return input;
  });
  for (std::size_t i = 0; i < ranges.size(); ++i) {
    AddPositions(task_of_path.at(plan_.deletes[source.files[i]].referenced_data_file.value()),
                 ParseDeletionVector(std::string_view(*puffin.Read(ranges[i]))));
  }
}

void DeleteLoader::ReadKeys(std::uint32_t file, EqualityKeys& keys) {
  ReadRequest request{
      .fields = keys.columns,
      .projection = std::vector<int>(keys.columns.size()),
      .field_ids = FieldIdRules{.name_mapping = table_.metadata().name_mapping, .all_required = true}};
  std::ranges::iota(request.projection, 0);
  const std::int64_t sequence = plan_.deletes[file].file.sequence_number;
  ForEachBatch(*OpenFile(storage_, LocationOf(file), plan_.delete_details[file].format, request, {}),
               context_, [&](const arrow::RecordBatch& batch) {
                 arrow::ArrayVector leaves;
                 std::ranges::transform(batch.columns(), std::back_inserter(leaves), LeafValues);
                 const RowKeys row_keys(std::move(leaves));
                 std::string key;
                 const std::scoped_lock lock(mutex_);
                 for (std::int64_t row = 0; row < batch.num_rows(); ++row) {
                   row_keys.Get(row, key);
                   std::int64_t& newest = keys.newest.try_emplace(key, sequence).first->second;
                   newest = std::max(newest, sequence);
                 }
               });
}

}  // namespace lochan::iceberg
