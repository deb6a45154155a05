#include "sql/api/frame_write.h"

#include <arrow/api.h>

#include "base/encoding/digest.h"
#include "base/format.h"
#include "base/text.h"
#include "format/coerce.h"
#include "sql/api/engine_option.h"
#include "sql/statements/execute.h"
#include "sql/table_rows.h"
#include "table/abilities.h"
#include "table/files/shared_files.h"
#include "table/job/job.h"
#include "table/kinds.h"
#include "table/lifecycle/new_schema.h"
#include "table/packed.h"
#include "table/partition_spec.h"
#include "table/write/row_digest.h"
#include "table/write/shared_write.h"

namespace lochan {

LOCHAN_PACKABLE(SharedWrite, it.job, it.mode, it.begun_millis)
LOCHAN_PACKABLE(SharedWrite::Part, it.job, it.task, it.files, it.row_digest)

namespace {

// Counts and digests the rows, and refuses those outside the partition that was named.
class RowsWithin final : public RowSource {
 public:
  RowsWithin(const WritableTable& table, std::unique_ptr<RowSource> rows, Constants expected, bool digests)
      : table_(table), rows_(std::move(rows)), expected_(std::move(expected)), digests_(digests) {}

  // The digest of all rows. Reads the remaining rows first.
  std::uint64_t Digest() {
    while (digests_ && !ended_) Next();
    return digest_;
  }

  std::int64_t count() const { return count_; }

  std::shared_ptr<arrow::RecordBatch> Next() override {
    std::shared_ptr<arrow::RecordBatch> batch = rows_->Next();
    ended_ = !batch;
    if (ended_) return nullptr;
    if (digests_) digest_ += DigestRows(*batch);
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
  bool digests_;
  bool ended_ = false;
  std::uint64_t digest_ = 0;
  std::int64_t count_ = 0;
};

// How a frame's columns map to the table's. Of the partition values that were named, `filled` has those that
// the frame lacks, and `expected` those that its rows must match.
struct ColumnPlan {
  ColumnPlan(const WritableTable& table, const PartitionPattern& partition, const Frame& frame)
      : filled(ConstantsOf(table, partition)) {
    for (const std::string& name : frame.names())
      expected.insert(filled.extract(FindField(table.schema().fields, name)));
    targets = ColumnsNamed(table, frame.names(), filled);
    fields = FieldsAt(table.schema(), targets);
    if (table.definition().id.empty())
      fields = WithFinestTimes(fields);  // A dataset's types are the frame's.
  }

  Constants filled;
  Constants expected;
  std::vector<int> targets;
  std::vector<Field> fields;
};

RowsWithin RowsFor(const WritableTable& table, const PartitionPattern& partition, const Frame& frame,
                   bool digests) {
  const ColumnPlan plan(table, partition, frame);
  return {table, InTableShape(table, frame.RowsAs(plan.fields), plan.targets, plan.filled), plan.expected,
          digests};
}

WriteMode ModeOf(const WritableTable& table, const WriteRequest& request, const BoundSpec& spec) {
  return request.overwrite ? OverwriteMode(table, spec, request.dynamic) : WriteMode();
}

void DescribeWrite(Session& session, bool overwrites) {
  session.Describe(overwrites ? "INSERT OVERWRITE" : "INSERT");
}

std::string FingerprintOf(const WriteMode& mode, std::uint64_t row_digest) {
  std::string text = Format("{} {}", static_cast<int>(mode.kind), row_digest);
  for (const std::optional<Value>& value : mode.values)
    text +=
        value ? nlohmann::json(*value).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) : "*";
  return Digest(text);
}

// With a commit id, the write's fingerprint is a digest of its rows. `open` is called only after the id and
// the fingerprint are set, since opening the table captures both.
WriteSummary WriteRows(Session& session, const std::function<std::shared_ptr<const WritableTable>()>& open,
                       const WriteRequest& request, const Frame& frame) {
  std::optional<RowsWithin> rows;
  WriteMode mode;
  const auto work = [&]() -> Result {
    session.NoteStream();
    DescribeWrite(session, request.overwrite);
    session.commit_ids().UseKey(request.commit_id);
    session.Identify(
        [&] { return rows && !request.commit_id.empty() ? FingerprintOf(mode, rows->Digest()) : ""; });

    const std::shared_ptr<const WritableTable> table = open();
    const BoundSpec spec(*table, request.partition);
    mode = ModeOf(*table, request, spec);
    RowsWithin given = RowsFor(*table, spec.values, frame, !request.commit_id.empty());
    const bool is_spent = frame.IsSpent();
    if (!is_spent) rows.emplace(std::move(given));
    if (table->HasLanded()) return {.write = WriteSummary{table->name(), true}};
    if (is_spent) rows.emplace(RowsFor(*table, spec.values, frame, !request.commit_id.empty()));
    if (is_spent && !rows->Next() && mode.kind == WriteMode::Kind::kOverwrite) {
      Fail(ErrorCode::kInvalidArgument,
           "The stream has no batches, as if it had been read already, and the overwrite would only delete "
           "rows of {}. Make it anew; or, if that is meant, give an empty table.",
           table->name());
    }
    return {.write = table->Write(mode, &*rows)};
  };
  return RunStatement(session, work).write.value();
}

// What BeginWrite() hands to the workers and to the commit.
struct Ticket {
  TableDefinition table;
  std::optional<std::string> branch;
  std::string shape;
  PartitionPattern partition;
  std::string commit_key;
  SharedWrite write;

  std::shared_ptr<const WritableTable> Open(Session& session, const TableDefinition& definition) const {
    session.commit_ids().UseKey(commit_key);
    return session.OpenToWrite(definition, branch);
  }

  void CheckUnchanged(const WritableTable& now) const {
    if (now.definition().id == table.id && now.location() == table.location &&
        SharedWritesOf(now).LayoutOfFiles() == shape)
      return;
    Fail(ErrorCode::kConflict, "{} was altered or made anew after this write began. Run the job again.",
         now.name());
  }
};

LOCHAN_PACKABLE(Ticket, it.table, it.branch, it.shape, it.partition, it.commit_key, it.write)

}  // namespace

WriteSummary WriteFrame(Session& session, const TableReference& name, const WriteRequest& request,
                        const Frame& frame) {
  return WriteRows(session, [&] { return session.OpenToWrite(name); }, request, frame);
}

WriteSummary WriteScan(Session& session, const TableReference& name, const WriteRequest& request,
                       const ScanRequest& scan) {
  const auto work = [&]() -> Result {
    DescribeWrite(session, request.overwrite);
    session.commit_ids().UseKey(request.commit_id);
    WriteMode mode;
    session.Identify([&] {
      return Digest(Format("{} {}.{} {} {}", FingerprintOf(mode, 0), scan.source.name.database,
                           scan.source.name.table,
                           Join(scan.columns.value_or(std::vector<std::string>()), ","), scan.where));
    });
    const std::shared_ptr<const WritableTable> table = session.OpenToWrite(name);
    const BoundSpec spec(*table, request.partition);
    mode = ModeOf(*table, request, spec);
    if (table->HasLanded()) return {.write = WriteSummary{table->name(), true}};
    RowsWithin rows = RowsFor(*table, spec.values, Frame(StartScan(session, scan).rows), false);
    return {.write = table->Write(mode, &rows)};
  };
  return RunStatement(session, work).write.value();
}

WriteSummary WriteDataset(Session& session, const Dataset& dataset, const WriteRequest& request,
                          const Frame& frame) {
  frame.RequireTypes();
  NewTable create{
      .columns = frame.Fields(), .partition_keys = dataset.partition_keys, .format = dataset.format};
  for (std::size_t i = 0; i < create.columns.size() && create.format == "parquet"; ++i) {
    if (frame.HasFineTimes(i) && !std::ranges::contains(create.partition_keys, create.columns[i].name))
      create.columns[i].type.precision = 6;
  }
  if (create.format.empty() || FindKind(create.format) != nullptr)
    Fail(ErrorCode::kUnsupported, "A dataset's format cannot be {}. It takes parquet, orc, csv or json.",
         Excerpt(create.format));

  // Defaults that match other Hive-style writers. The caller's properties come after them.
  create.properties = {{std::string(option::kDefaultPartitionName.key), "__HIVE_DEFAULT_PARTITION__"}};
  const auto is_header = [](const auto& property) {
    return LookUpOption(property.first) == &option::kCsvHeader;
  };
  if (create.format == "csv" && std::ranges::none_of(dataset.properties, is_header))
    create.properties.emplace_back(option::kCsvHeader.key, "true");
  const auto is_quoting = [](const auto& property) {
    return LookUpOption(property.first) == &option::kCsvEscape ||
           LookUpOption(property.first) == &option::kCsvQuote;
  };
  if (create.format == "csv" && std::ranges::none_of(dataset.properties, is_quoting))
    create.properties.emplace_back(option::kCsvEscape.key, "\"");
  std::ranges::copy(dataset.properties, std::back_inserter(create.properties));

  const Options options = OptionsOf(create);
  const TableKind& kind = KindOf(options);
  if (kind.traits().has_snapshots || options.Flag(option::kManagedPartitions))
    Fail(ErrorCode::kUnsupported,
         "These options need a catalog. Make a table with CREATE TABLE, and write to that.");
  const std::string location = NormalizeLocation(dataset.location);
  TableDefinition definition{.name = {.table = location},
                             .location = location,
                             .external = true,
                             .schema = kind.Define(create, create.columns, options, session.context())};
  if (request.overwrite) InheritSharing(*session.storage(), location, definition.schema.options);
  return WriteRows(session, [&] { return session.OpenToWrite(definition); }, request, frame);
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
  ticket.branch = table->branch();
  ticket.shape = SharedWritesOf(*table).LayoutOfFiles();
  ticket.partition = spec.values;
  ticket.write.mode = ModeOf(*table, request, spec);
  ticket.write.Begin(*table);
  return {ticket.write.job, Pack(ticket)};
}

StagedPart StageFrame(Session& session, std::string_view write, std::int32_t task, const Frame& frame) {
  const auto ticket = Unpack<Ticket>(write);
  const std::shared_ptr<const WritableTable> table = ticket.Open(session, ticket.table);
  ticket.CheckUnchanged(*table);
  RowsWithin rows = RowsFor(*table, ticket.partition, frame, ticket.commit_key != ticket.write.job);
  SharedWrite::Part part = ticket.write.Stage(*table, task, rows);
  part.row_digest = rows.Digest();
  return {part.files ? rows.count() : 0, Pack(part)};
}

WriteSummary CommitWrite(Session& session, std::string_view write, const std::vector<std::string>& parts,
                         bool must_cover) {
  auto ticket = Unpack<Ticket>(write);
  ticket.write.mode.must_cover = must_cover;
  std::vector<SharedWrite::Part> unpacked;
  unpacked.reserve(parts.size());
  std::uint64_t digest = 0;
  for (const std::string& part : parts)
    digest += unpacked.emplace_back(Unpack<SharedWrite::Part>(part)).row_digest;
  const auto work = [&]() -> Result {
    session.NoteStream();
    DescribeWrite(session, ticket.write.mode.kind != WriteMode::Kind::kAppend);
    if (ticket.commit_key != ticket.write.job && !parts.empty())
      session.Identify([&] { return FingerprintOf(ticket.write.mode, digest); });
    const std::shared_ptr<const WritableTable> table =
        ticket.Open(session, session.RequireTable(ReferenceTo(ticket.table.name)));
    return {.write =
                ticket.write.Commit(*table, std::move(unpacked), [&] { ticket.CheckUnchanged(*table); })};
  };
  return RunStatement(session, work).write.value();
}

void AbortWrite(Session& session, std::string_view write) {
  const auto ticket = Unpack<Ticket>(write);
  ticket.write.Abort(*ticket.Open(session, ticket.table));
}

}  // namespace lochan
