#include "table/iceberg/iceberg_table.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "base/arrow_status.h"
#include "table/iceberg/delete_loader.h"
#include "table/iceberg/open_file.h"
#include "table/iceberg/partition_key.h"
#include "table/packed.h"
#include "table/scan/mapped_file.h"
#include "table/scan/row_key.h"

namespace lochan {

LOCHAN_PACKABLE(DeleteIndex::File, it.path, it.spec_id, it.partition, it.sequence_number)
LOCHAN_PACKABLE(DeleteIndex::DeleteFile, it.file, it.kind, it.unpartitioned, it.referenced_data_file,
                it.min_path, it.max_path)

namespace iceberg {

LOCHAN_PACKABLE(FileDetails, it.format, it.rows, it.size, it.equality_ids, it.offset, it.length)
LOCHAN_PACKABLE(Task, it.file, it.format, it.rows, it.location, it.deletes)
LOCHAN_PACKABLE(PlannedFiles, it.tasks, it.deletes, it.delete_details)

namespace {

// What the pieces of one data file share. Its batches have the query's columns, then each set of key columns
// in turn.
struct FileDeletes {
  Deletes deletes;
  std::int64_t sequence_number;
  int query_columns;
};

class LiveRows final : public RowSource {
 public:
  LiveRows(std::unique_ptr<RowSource> rows, std::shared_ptr<const FileDeletes> file, std::int64_t first_row)
      : rows_(std::move(rows)), file_(std::move(file)), position_(first_row) {}

  void AllowCompact() override {
    if (file_->deletes.keys.empty()) rows_->AllowCompact();
  }

  std::shared_ptr<arrow::RecordBatch> Next() override {
    const std::shared_ptr<arrow::RecordBatch> batch = rows_->Next();
    if (!batch) return nullptr;
    std::vector<bool> live(batch->num_rows(), true);
    MarkDeleted(file_->deletes.positions, position_, live);
    MarkKeys(*batch, live);
    position_ += batch->num_rows();

    std::vector<int> wanted(file_->query_columns);
    std::ranges::iota(wanted, 0);
    return KeepLive(Unwrap(batch->SelectColumns(wanted)), live);
  }

 private:
  void MarkKeys(const arrow::RecordBatch& batch, std::vector<bool>& live) const {
    int column = file_->query_columns;
    std::string key;
    for (const std::shared_ptr<const EqualityKeys>& keys : file_->deletes.keys) {
      arrow::ArrayVector leaves;
      while (leaves.size() < keys->columns.size()) leaves.push_back(LeafValues(batch.column(column++)));
      const RowKeys row_keys(std::move(leaves));
      for (std::int64_t row = 0; row < batch.num_rows(); ++row) {
        row_keys.Get(row, key);
        const auto found = keys->newest.find(key);
        if (found != keys->newest.end() && found->second > file_->sequence_number) live[row] = false;
      }
    }
  }

  std::unique_ptr<RowSource> rows_;
  std::shared_ptr<const FileDeletes> file_;
  std::uint64_t position_;
};

// What a table and its plans share.
struct Opened {
  std::shared_ptr<Storage> storage;
  Context context;
  LocatedTable table;
  Metadata::State state;
};

class IcebergPlan final : public ScanPlan {
 public:
  IcebergPlan(const Opened& opened, Filter filter, PlannedFiles files)
      : opened_(opened), filter_(std::move(filter)), files_(std::move(files)) {}

  std::size_t file_count() const override { return files_.tasks.size(); }
  const FileInfo& file(std::size_t index) const override { return files_.tasks[index].location; }
  std::span<const std::uint32_t> deletes(std::size_t index) const override {
    return files_.tasks[index].deletes;
  }
  std::string delete_path(std::uint32_t number) const override {
    return opened_.table.Resolve(files_.deletes[number].file.path);
  }

  std::optional<std::size_t> partition_count() const override {
    std::set<std::string> distinct;
    for (const Task& task : files_.tasks) {
      if (!task.file.partition.empty()) distinct.insert(PartitionKey(task.file));
    }
    return distinct.empty() ? std::nullopt : std::optional(distinct.size());
  }

  std::optional<std::int64_t> estimated_rows() const override {
    std::int64_t rows = 0;
    for (const Task& task : files_.tasks) rows += std::clamp<std::int64_t>(task.rows, 0, INT32_MAX);
    return rows;
  }

  std::optional<std::string> Save(std::size_t begin, std::size_t end) const override {
    PlannedFiles part;
    std::unordered_map<std::uint32_t, std::uint32_t> numbers;
    for (std::size_t i = begin; i < end; ++i) {
      for (std::uint32_t& number : part.tasks.emplace_back(files_.tasks[i]).deletes) {
        const auto [found, is_new] = numbers.emplace(number, numbers.size());
        if (is_new) {
          part.deletes.push_back(files_.deletes[number]);
          part.delete_details.push_back(files_.delete_details[number]);
        }
        number = found->second;
      }
    }
    return Pack(part);
  }

  Opener Project(std::vector<int> columns) const override {
    const auto loader =
        std::make_shared<DeleteLoader>(opened_.storage, opened_.table, files_, opened_.context);
    return [this, loader, columns = std::move(columns)](std::size_t index) {
      return Open(files_.tasks[index], columns, loader->Take(index));
    };
  }

 private:
  FieldIdRules RulesFor(const Task& task) const {
    const Metadata& metadata = opened_.table.metadata();
    FieldIdRules rules{.name_mapping = metadata.name_mapping, .defaults = metadata.defaults};
    const std::vector<PartitionField>& fields = metadata.Spec(task.file.spec_id).fields;
    for (std::size_t i = 0; i < fields.size(); ++i) {
      if (fields[i].transform.kind == Transform::Kind::kIdentity)
        rules.partition_values[fields[i].source_id] = task.file.partition[i];
    }
    return rules;
  }

  // The key columns of equality deletes are read even if the query does not need them, or the table no longer
  // has them.
  std::unique_ptr<FileReader> Open(const Task& task, const std::vector<int>& columns, Deletes deletes) const {
    ReadRequest request{.fields = *opened_.state.columns,
                        .projection = columns,
                        .field_ids = RulesFor(task),
                        .rows = task.rows};
    for (const std::shared_ptr<const EqualityKeys>& keys : deletes.keys) {
      for (const Field& key : keys->columns) {
        request.projection.push_back(static_cast<int>(request.fields.size()));
        request.fields.push_back(key);
      }
    }
    BoundsTest may_match;
    if (!filter_.is_always_true())
      may_match = [this](const std::function<Bounds(int)>& bounds) { return filter_.MayMatch(bounds); };
    std::unique_ptr<FileReader> file =
        OpenFile(opened_.storage, task.location, task.format, std::move(request), may_match);
    if (deletes.keys.empty() && deletes.positions.isEmpty()) return file;
    const auto shared = std::make_shared<const FileDeletes>(std::move(deletes), task.file.sequence_number,
                                                            static_cast<int>(columns.size()));
    return std::make_unique<MappedFile>(
        std::move(file), [shared](const FileReader& reader, std::size_t piece) {
          return std::make_unique<LiveRows>(reader.Load(piece), shared, reader.FirstRow(piece));
        });
  }

  const Opened& opened_;
  Filter filter_;
  PlannedFiles files_;
};

class IcebergTable final : public Table {
 public:
  IcebergTable(TableDefinition definition, const TableVersion& version,
               const std::shared_ptr<Storage>& storage, const Context& context)
      : definition_(std::move(definition)),
        opened_{storage, context, {*storage, definition_.location, version.guess}} {
    opened_.state = opened_.table.Select(version);
    definition_.schema.fields = *opened_.state.columns;
    if (definition_.schema.fields.empty())
      Fail(ErrorCode::kUnsupported, "The Iceberg table in {} has no columns.", definition_.location);
  }

  const TableDefinition& definition() const override { return definition_; }
  std::unique_ptr<ScanPlan> Plan(const ScanFilter& filter) const override {
    return std::make_unique<IcebergPlan>(
        opened_, filter.filter,
        PlanFiles(*opened_.storage, opened_.table, opened_.state, filter.filter, opened_.context));
  }
  std::unique_ptr<ScanPlan> Restore(std::string_view saved, const Filter& filter) const override {
    return std::make_unique<IcebergPlan>(opened_, filter, Unpack<PlannedFiles>(saved));
  }

 private:
  TableDefinition definition_;
  Opened opened_;
};

}  // namespace
}  // namespace iceberg

std::shared_ptr<const Table> OpenIcebergTable(TableDefinition definition, const TableVersion& version,
                                              const std::shared_ptr<Storage>& storage,
                                              const Context& context) {
  return std::make_shared<iceberg::IcebergTable>(std::move(definition), version, storage, context);
}

}  // namespace lochan
