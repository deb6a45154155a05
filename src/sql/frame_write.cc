#include "sql/frame_write.h"

#include <arrow/api.h>

#include "base/text.h"
#include "sql/adopt.h"
#include "sql/create_table.h"
#include "sql/engine_option.h"
#include "sql/table_rows.h"
#include "table/job.h"
#include "table/packed.h"
#include "table/shared_write.h"

namespace lochan {

LOCHAN_PACKABLE(SharedWrite, it.job, it.mode, it.begun_millis)
LOCHAN_PACKABLE(SharedWrite::Part, it.job, it.task, it.files)

namespace {

// Counts the rows, and refuses those outside the partition that was named.
class RowsWithin final : public RowSource {
 public:
  RowsWithin(const WritableTable& table, std::unique_ptr<RowSource> rows, Constants expected)
      : table_(table), rows_(std::move(rows)), expected_(std::move(expected)) {}

  std::int64_t count() const { return count_; }

  std::shared_ptr<arrow::RecordBatch> Next() override {
    std::shared_ptr<arrow::RecordBatch> batch = rows_->Next();
    if (!batch) return nullptr;
    for (const auto& [column, value] : expected_) {
      const Field& key = table_.schema().fields[column];
      const std::shared_ptr<arrow::Array> values = batch->column(column);
      if (values->Equals(RepeatValue(key.type, value, batch->num_rows()))) continue;
      for (std::int64_t row = 0; row < batch->num_rows(); ++row) {
        if (Compare(ValueAt(*values, row), value) == 0) continue;
        Fail(ErrorCode::kInvalidArgument,
             "Row {} has another '{}' than the partition that was named. Filter the rows, or leave out the "
             "partition.",
             count_ + row + 1, key.name);
      }
    }
    count_ += batch->num_rows();
    return batch;
  }

 private:
  const WritableTable& table_;
  std::unique_ptr<RowSource> rows_;
  Constants expected_;
  std::int64_t count_ = 0;
};

struct ColumnPlan {
  ColumnPlan(const WritableTable& table, const PartitionPattern& partition, const Frame& frame)
      : filled(ConstantsOf(table, partition)) {
    for (const std::string& name : frame.names())
      expected.insert(filled.extract(FindField(table.schema().fields, name)));
    targets = ColumnsNamed(table, frame.names(), filled);
    fields = FieldsAt(table.schema(), targets);
  }

  Constants filled;
  Constants expected;
  std::vector<int> targets;
  std::vector<Field> fields;
};

RowsWithin RowsFor(const WritableTable& table, const PartitionPattern& partition, const Frame& frame) {
  const ColumnPlan plan(table, partition, frame);
  return {table, InTableShape(table, frame.RowsAs(plan.fields), plan.targets, plan.filled), plan.expected};
}

WriteMode ModeOf(const WritableTable& table, const WriteRequest& request, const BoundSpec& spec) {
  return request.overwrite ? OverwriteMode(table, spec, request.dynamic) : WriteMode();
}

WriteSummary WriteTo(const WritableTable& table, const WriteRequest& request, const Frame& frame) {
  if (table.HasLanded()) return {table.name(), true};
  const BoundSpec spec(table, request.partition);
  RowsWithin rows = RowsFor(table, spec.values, frame);
  return table.Write(ModeOf(table, request, spec), &rows);
}

// Equal only if files that were staged for one fit the other.
std::string LayoutOf(const WritableTable& table) {
  const auto* snapshots = dynamic_cast<const paimon::PaimonTable*>(&table);
  return ShapeOf(table.schema()) + (snapshots != nullptr ? std::to_string(snapshots->layout().buckets) : "");
}

struct Ticket {
  TableDefinition table;
  std::optional<std::string> branch;
  std::string shape;
  PartitionPattern partition;
  std::string commit_key;
  SharedWrite write;

  std::shared_ptr<const WritableTable> Open(Session& session, TableDefinition definition) const {
    session.commit_ids().UseKey(commit_key);
    return session.OpenToWrite(std::move(definition), branch);
  }

  void CheckUnchanged(const WritableTable& now) const {
    if (now.definition().id == table.id && now.location() == table.location && LayoutOf(now) == shape) return;
    Fail(ErrorCode::kConflict, "{} was altered or made anew after this write began. Run the job again.",
         now.name());
  }
};

LOCHAN_PACKABLE(Ticket, it.table, it.branch, it.shape, it.partition, it.commit_key, it.write)

}  // namespace

WriteSummary WriteFrame(Session& session, const TableReference& name, const WriteRequest& request,
                        const Frame& frame) {
  session.commit_ids().UseKey(request.commit_id);
  return WriteTo(*session.OpenToWrite(name), request, frame);
}

WriteSummary WriteDataset(Session& session, const Dataset& dataset, const WriteRequest& request,
                          const Frame& frame) {
  frame.RequireTypes();
  statement::CreateTable create{
      .columns = frame.Fields(), .partition_keys = dataset.partition_keys, .format = dataset.format};
  if (create.format.empty() || create.format == "paimon" || create.format == "iceberg")
    Fail(ErrorCode::kUnsupported, "A dataset's format cannot be {}. It takes parquet, orc, csv or json.",
         Excerpt(create.format));
  create.properties = {{std::string(option::kDefaultPartitionName.key), "__HIVE_DEFAULT_PARTITION__"}};
  const auto is_header = [](const auto& property) {
    return LookUpOption(property.first) == &option::kCsvHeader;
  };
  if (create.format == "csv" && std::ranges::none_of(dataset.properties, is_header))
    create.properties.emplace_back(option::kCsvHeader.key, "true");
  std::ranges::copy(dataset.properties, std::back_inserter(create.properties));
  TableDefinition definition{
      .location = NormalizeLocation(dataset.location),
      .external = true,
      .schema = SchemaOf(session.context(), create, create.columns, OptionsOf(create))};
  definition.name.table = definition.location;
  if (definition.is_paimon() || definition.schema.options.Flag(option::kManagedPartitions))
    Fail(ErrorCode::kUnsupported,
         "These options need a catalog. Make a table with CREATE TABLE, and write to that.");
  session.commit_ids().UseKey(request.commit_id);
  const auto table =
      std::static_pointer_cast<const DirectoryTable>(session.OpenToWrite(std::move(definition)));
  CheckDatasetLayout(*table);
  return WriteTo(*table, request, frame);
}

BegunWrite BeginWrite(Session& session, const TableReference& name, const WriteRequest& request,
                      const Frame* sample) {
  Ticket ticket{.write = {Job::NewId()}};
  ticket.commit_key = request.commit_id.empty() ? ticket.write.job : request.commit_id;
  session.commit_ids().UseKey(ticket.commit_key);
  const std::shared_ptr<const WritableTable> table = session.OpenToWrite(name);
  RefuseEnginesOwnSource(table->definition());
  const BoundSpec spec(*table, request.partition);
  if (sample != nullptr) sample->CheckTypes(ColumnPlan(*table, spec.values, *sample).fields);
  ticket.table = table->definition();
  if (const auto* snapshots = dynamic_cast<const paimon::PaimonTable*>(table.get());
      snapshots != nullptr && !snapshots->history().branch().empty())
    ticket.branch = snapshots->history().branch();
  ticket.shape = LayoutOf(*table);
  ticket.partition = spec.values;
  ticket.write.mode = ModeOf(*table, request, spec);
  ticket.write.Begin(*table);
  return {ticket.write.job, Pack(ticket)};
}

StagedPart StageFrame(Session& session, std::string_view write, std::int32_t task, const Frame& frame) {
  const auto ticket = Unpack<Ticket>(write);
  const std::shared_ptr<const WritableTable> table = ticket.Open(session, ticket.table);
  ticket.CheckUnchanged(*table);
  RowsWithin rows = RowsFor(*table, ticket.partition, frame);
  const SharedWrite::Part part = ticket.write.Stage(*table, task, rows);
  return {part.files ? rows.count() : 0, Pack(part)};
}

WriteSummary CommitWrite(Session& session, std::string_view write, const std::vector<std::string>& parts) {
  const auto ticket = Unpack<Ticket>(write);
  const std::shared_ptr<const WritableTable> table =
      ticket.Open(session, session.RequireTable({ticket.table.name.database, ticket.table.name.table}));
  std::vector<SharedWrite::Part> unpacked;
  unpacked.reserve(parts.size());
  for (const std::string& part : parts) unpacked.push_back(Unpack<SharedWrite::Part>(part));
  return ticket.write.Commit(*table, std::move(unpacked), [&] { ticket.CheckUnchanged(*table); });
}

void AbortWrite(Session& session, std::string_view write) {
  const auto ticket = Unpack<Ticket>(write);
  ticket.write.Abort(*ticket.Open(session, ticket.table));
}

}  // namespace lochan
