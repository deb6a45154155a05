#include "table/iceberg/read/delete_loader.h"

#include <algorithm>
#include <numeric>

#include "base/errors.h"
#include "base/tasks/task_window.h"
#include "schema/rows.h"
#include "storage/stores.h"
#include "table/iceberg/metadata/partition_key.h"
#include "table/iceberg/metadata/types.h"
#include "table/iceberg/read/key_join.h"
#include "table/iceberg/read/open_file.h"
#include "table/scan/plan_rows.h"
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

// The rows of `count` files in turn, as the leaves of their columns. `extend` adds more columns to each
// batch, and is told the file's index and the position of the batch's first row.
std::unique_ptr<RowSource> LeavesOfFiles(
    std::size_t count, const Context& context, std::function<std::unique_ptr<FileReader>(std::size_t)> open,
    std::function<void(std::size_t, std::int64_t, arrow::ArrayVector&)> extend) {
  struct Cursor {
    std::size_t files_opened = 0;
    std::unique_ptr<FileReader> file;
    std::size_t pieces = 0;
    std::size_t pieces_loaded = 0;
    std::unique_ptr<RowSource> rows;
    std::int64_t position = 0;
  };
  return RowsFrom([=, open = std::move(open), extend = std::move(extend),
                   at = Cursor()] mutable -> std::shared_ptr<arrow::RecordBatch> {
    while (true) {
      context.ThrowIfCancelled();
      if (const std::shared_ptr<arrow::RecordBatch> batch = at.rows ? at.rows->Next() : nullptr) {
        arrow::ArrayVector columns;
        std::ranges::transform(batch->columns(), std::back_inserter(columns), LeafValues);
        extend(at.files_opened - 1, std::exchange(at.position, at.position + batch->num_rows()), columns);
        arrow::FieldVector fields;
        for (const std::shared_ptr<arrow::Array>& column : columns)
          fields.push_back(arrow::field("", column->type()));
        return arrow::RecordBatch::Make(arrow::schema(fields), batch->num_rows(), columns);
      }
      if (at.pieces_loaded < at.pieces) {
        at.position = at.file->FirstRow(at.pieces_loaded);
        at.rows = at.file->Load(at.pieces_loaded++);
      } else if (at.files_opened < count) {
        at = {at.files_opened + 1, open(at.files_opened)};
        at.pieces = at.file->PieceSizes().size();
      } else {
        return nullptr;
      }
    }
  });
}

ReadRequest RequestForAll(const std::vector<Field>& columns, FieldIdRules rules) {
  ReadRequest request{
      .fields = columns, .projection = std::vector<int>(columns.size()), .field_ids = std::move(rules)};
  std::ranges::iota(request.projection, 0);
  return request;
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

FieldIdRules RulesFor(const Metadata& table, const Task& task) {
  FieldIdRules rules{.name_mapping = table.name_mapping, .defaults = table.defaults};
  const std::vector<PartitionField>& fields = table.Spec(task.file.spec_id).fields;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (fields[i].transform.kind == Transform::Kind::kIdentity)
      rules.partition_values[fields[i].source_id] = task.file.partition[i];
  }
  return rules;
}

DeleteLoader::DeleteLoader(std::shared_ptr<Storage> storage, const LocatedTable& table,
                           const PlannedFiles& plan, const Context& context, std::int64_t memory)
    : storage_(std::move(storage)),
      table_(table),
      plan_(plan),
      context_(context),
      memory_(memory),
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
    source->keys = ReserveKeys(*source);
    if (!source->keys) continue;
    for (const std::uint32_t file : source->files)
      start(file, [this, file, source] { ReadKeys(file, *source->keys); });
  }
  window.Wait();
  for (const Source* source : sources) {
    if (plan_.deletes[source->files[0]].kind == Kind::kEquality && !source->keys) JoinKeysOnDisk(*source);
  }
}

std::vector<Field> DeleteLoader::KeyColumnsOf(const Source& source) const {
  std::vector<Field> columns;
  for (const std::int32_t id : plan_.delete_details[source.files[0]].equality_ids)
    columns.push_back(table_.metadata().FindInAnySchema(id).value());
  return columns;
}

// Null if the source's keys would not fit beside those that are in memory.
std::shared_ptr<EqualityKeys> DeleteLoader::ReserveKeys(const Source& source) {
  // What a key takes in the hash table, and by how much its own bytes may have been compressed.
  constexpr std::int64_t kBytesPerKey = 112;
  constexpr std::int64_t kCompression = 4;
  // A join has buffers of its own, so it would save nothing on fewer bytes.
  constexpr std::int64_t kLeastToJoin = 256 << 10;
  std::int64_t bytes = 0;
  for (const std::uint32_t file : source.files) {
    const FileDetails& details = plan_.delete_details[file];
    bytes += std::clamp<std::int64_t>(details.rows, 0, INT32_MAX) * kBytesPerKey +
             std::clamp<std::int64_t>(details.size, 0, INT32_MAX) * kCompression;
  }
  if (reserved_->fetch_add(bytes) + bytes > memory_ && bytes > kLeastToJoin) {
    *reserved_ -= bytes;
    return nullptr;
  }
  return {new EqualityKeys{KeyColumnsOf(source)}, [reserved = reserved_, bytes](const EqualityKeys* keys) {
            *reserved -= bytes;
            delete keys;
          }};
}

std::unique_ptr<FileReader> DeleteLoader::OpenKeys(std::uint32_t file,
                                                   const std::vector<Field>& columns) const {
  return OpenFile(
      storage_, LocationOf(file), plan_.delete_details[file].format,
      RequestForAll(columns, {.name_mapping = table_.metadata().name_mapping, .all_required = true}), {});
}

void DeleteLoader::JoinKeysOnDisk(const Source& source) {
  const std::scoped_lock lock(joining_);
  const std::vector<Field> columns = KeyColumnsOf(source);
  const auto repeat = [](std::int64_t number, arrow::ArrayVector& to) {
    to.push_back(RepeatValue({TypeKind::kBigInt}, number, to[0]->length()));
  };
  std::string reading;
  const std::unique_ptr<RowSource> deletes = LeavesOfFiles(
      source.files.size(), context_,
      [&](std::size_t i) {
        reading = LocationOf(source.files[i]).path;
        return OpenKeys(source.files[i], columns);
      },
      [&](std::size_t i, std::int64_t /*position*/, arrow::ArrayVector& batch) {
        repeat(plan_.deletes[source.files[i]].file.sequence_number, batch);
      });
  const std::unique_ptr<RowSource> rows = LeavesOfFiles(
      source.tasks.size(), context_,
      [&](std::size_t i) {
        const Task& task = plan_.tasks[source.tasks[i]];
        reading = task.location.path;
        return OpenFile(storage_, task.location, task.format,
                        RequestForAll(columns, RulesFor(table_.metadata(), task)), {});
      },
      [&](std::size_t i, std::int64_t position, arrow::ArrayVector& batch) {
        repeat(plan_.tasks[source.tasks[i]].file.sequence_number, batch);
        repeat(static_cast<std::int64_t>(i), batch);
        batch.push_back(CountFrom(position, batch[0]->length()));
      });

  std::vector<Positions> deleted(source.tasks.size());
  try {
    JoinKeys(std::ranges::to<std::vector<Field>>(columns | std::views::transform(LeafOf)), *deletes, *rows,
             context_, [&](std::int64_t file, std::int64_t position) {
               deleted[file].add(static_cast<std::uint64_t>(position));
             });
  } catch (const std::exception&) {
    if (CurrentError().code() != ErrorCode::kCorrupt) throw;
    throw IcebergReadError(reading);
  }
  for (std::size_t i = 0; i < deleted.size(); ++i) AddPositions(source.tasks[i], std::move(deleted[i]));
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
  const std::int64_t sequence = plan_.deletes[file].file.sequence_number;
  ForEachBatch(*OpenKeys(file, keys.columns), context_, [&](const arrow::RecordBatch& batch) {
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
