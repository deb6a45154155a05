// Runs the scan of a table, with the conditions and the keys that DuckDB hands it.

#include "sql/duckdb/table_scan.h"

#include <arrow/api.h>
#include <arrow/c/bridge.h>

#include <duckdb/common/vector/dictionary_vector.hpp>
#include <duckdb/common/vector_operations/vector_operations.hpp>
#include <duckdb/function/table/arrow.hpp>
#include <duckdb/planner/operator/logical_get.hpp>
#include <duckdb/planner/table_filter_state.hpp>
#include <duckdb/storage/statistics/node_statistics.hpp>
#include <duckdb/storage/table/column_segment.hpp>

#include "base/arrow_status.h"
#include "format/coerce.h"
#include "table/scan/scanner.h"

namespace lochan {
namespace {

// Keeps the table and its plan alive, since DuckDB may destroy the BoundScan while the scanner still has
// reads under way.
struct Scanned {
  std::shared_ptr<const Table> table;
  std::shared_ptr<const ScanPlan> plan;
};

struct RunningScan final : duckdb::GlobalTableFunctionState {
  duckdb::idx_t MaxThreads() const override { return MAX_THREADS; }

  Scanned scanned;
  std::optional<Scanner> scanner;
  duckdb::vector<duckdb::LogicalType> types;
  std::map<int, std::shared_ptr<arrow::DataType>> cut_types;  // Of the columns with instants in nanoseconds.
  std::vector<std::size_t> outputs;  // For each column read, its place in DuckDB's chunk.
};

// DuckDB hashes and tests each word of a dictionary only once, but only if the dictionary has an id. Those
// that it converts from Arrow have none.
class NamedDictionary {
 public:
  // `vector` was converted from part of `source`.
  void ReplaceThatOf(duckdb::Vector& vector, duckdb::idx_t rows, const arrow::ArrayData& source) {
    if (!source.dictionary || vector.GetVectorType() != duckdb::VectorType::DICTIONARY_VECTOR) return;
    // DuckDB has added an entry at the end, which stands for null.
    const duckdb::idx_t size = source.dictionary->length + (source.MayHaveNulls() ? 1 : 0);
    if (words_ != source.dictionary || size_ < size) {
      words_ = source.dictionary;
      size_ = size;
      entry_ = duckdb::DictionaryVector::CreateReusableDictionary(vector.GetType(), size);
      duckdb::VectorOperations::Copy(duckdb::DictionaryVector::Child(vector), entry_->data, size, 0, 0);
    }
    const duckdb::SelectionVector indices = duckdb::DictionaryVector::SelVector(vector);
    vector.Dictionary(entry_, indices, rows);
  }

 private:
  std::shared_ptr<arrow::ArrayData> words_;
  duckdb::idx_t size_ = 0;
  duckdb::buffer_ptr<duckdb::DictionaryEntry> entry_;
};

struct ScanThread final : duckdb::LocalTableFunctionState {
  explicit ScanThread(duckdb::ClientContext& context)
      : batch(duckdb::make_uniq<duckdb::ArrowArrayWrapper>(), context) {}

  Scanned scanned;
  Scanner::Piece piece;
  duckdb::ArrowScanLocalState batch;
  arrow::ArrayDataVector columns;  // Those of `batch`.
  std::map<std::size_t, NamedDictionary> dictionaries;
  duckdb::DataChunk chunk;
  // The schema of the last batch, and its conversion. Which columns are compact differs from piece to piece.
  std::shared_ptr<arrow::Schema> schema;
  duckdb::ArrowTableSchema conversion;
  // What joins have found out about their keys, by the column's place in DuckDB's chunk.
  std::map<duckdb::idx_t, duckdb::unique_ptr<duckdb::TableFilterState>> key_filters;
};

// DuckDB has a type for finer instants, but few functions take it.
std::vector<Field> WithMicrosecondInstants(std::vector<Field> fields) {
  for (Field& field : fields) {
    if (field.type.kind == TypeKind::kTimestampLtz && field.type.precision > 6) field.type.precision = 6;
    field.type.children = WithMicrosecondInstants(std::move(field.type.children));
  }
  return fields;
}

duckdb::ArrowTableSchema Describe(duckdb::ClientContext& context, const arrow::Schema& schema) {
  duckdb::ArrowSchemaWrapper exported;
  Check(arrow::ExportSchema(schema, &exported.arrow_schema));
  duckdb::ArrowTableSchema described;
  duckdb::ArrowTableFunction::PopulateArrowTableSchema(context, described, exported.arrow_schema);
  return described;
}

void PushConditions(duckdb::ClientContext& context, duckdb::LogicalGet& get, duckdb::FunctionData* data,
                    duckdb::vector<duckdb::unique_ptr<duckdb::Expression>>& conditions) {
  auto& scan = data->Cast<BoundScan>();
  PushDown(context, get, conditions, scan.table->definition().schema, scan.filter);
  scan.plan.reset();
}

// Without statistics DuckDB would assume a single row, and build its hash tables from the largest table.
duckdb::unique_ptr<duckdb::NodeStatistics> Cardinality(duckdb::ClientContext& /*context*/,
                                                       const duckdb::FunctionData* data) {
  const auto& scan = data->Cast<BoundScan>();
  const ScanPlan& plan = scan.Plan();
  constexpr std::int64_t kBytesPerValue = 4;
  const std::int64_t row_bytes = kBytesPerValue * std::ssize(scan.table->definition().schema.fields);
  std::int64_t guess = 1;
  for (std::size_t i = 0; i < plan.file_count(); ++i) guess += plan.file(i).size / row_bytes;
  // No maximum is given: the optimiser would trust it, and statistics can be stale.
  return duckdb::make_uniq<duckdb::NodeStatistics>(plan.estimated_rows().value_or(guess));
}

duckdb::InsertionOrderPreservingMap<std::string> Explain(duckdb::TableFunctionToStringInput& input) {
  const auto& scan = input.bind_data->Cast<BoundScan>();
  duckdb::InsertionOrderPreservingMap<std::string> lines;
  lines["Table"] = scan.table->definition().name.ToString();
  // DuckDB also describes the query before it is optimised, when listing would take in the whole table.
  if (!scan.plan) return lines;
  const ScanPlan& plan = *scan.plan;
  scan.bridge.plans[scan.table.get()] = scan.plan;
  if (const std::optional<std::size_t> partitions = plan.partition_count())
    lines["Partitions"] = std::to_string(*partitions);
  lines["Files"] = std::to_string(plan.file_count());
  const std::optional<std::int64_t> rows = plan.estimated_rows();
  lines["Row count"] = rows ? std::to_string(*rows) : "unknown";
  return lines;
}

// The empty column lets a query such as count(*) read no column at all.
duckdb::virtual_column_map_t VirtualColumns(duckdb::ClientContext& context,
                                            duckdb::optional_ptr<duckdb::FunctionData> data) {
  duckdb::virtual_column_map_t columns = {
      {duckdb::COLUMN_IDENTIFIER_EMPTY, duckdb::TableColumn("", duckdb::LogicalType::BOOLEAN)}};
  const Table& table = *data->Cast<BoundScan>().table;
  const std::optional<Field> hidden = table.hidden_column();
  if (hidden && FindField(table.definition().schema.fields, hidden->name) < 0) {
    const duckdb::LogicalType type = TypesOf(context, {*hidden})[0];
    columns.emplace(duckdb::VIRTUAL_COLUMN_START,
                    duckdb::TableColumn(duckdb::Identifier(hidden->name), type));
  }
  return columns;
}

// A new plan pays only if there is a good deal to leave out.
bool IsWorthPlanningAgain(const ScanPlan& plan) {
  constexpr std::size_t kLeastFiles = 8;
  constexpr std::int64_t kLeastBytes = 8 << 20;
  if (plan.file_count() >= kLeastFiles) return true;
  std::int64_t bytes = 0;
  for (std::size_t i = 0; i < plan.file_count(); ++i) bytes += plan.file(i).size;
  return bytes >= kLeastBytes;
}

// The scan's plan, without the files and row groups that hold none of the keys that joins have found.
std::shared_ptr<const ScanPlan> PlanForJoinKeys(const BoundScan& bound,
                                                const duckdb::TableFunctionInitInput& input) {
  const std::scoped_lock lock(bound.bridge.planning);
  const ScanPlan& whole = bound.Plan();
  if (!input.filters || !bound.table->can_plan_again() || !IsWorthPlanningAgain(whole)) return bound.plan;
  const TableSchema& schema = bound.table->definition().schema;
  ScanFilter narrower = bound.filter;
  narrower.is_validated = false;  // The commit already validates the wider plan.
  for (const auto& keys : *input.filters) {
    const duckdb::idx_t column = input.column_ids[keys.GetIndex()];
    if (column < schema.fields.size())
      AddJoinKeys(keys.Filter(), static_cast<int>(column), schema, narrower.filter);
  }
  if (narrower.filter.operands.size() == bound.filter.filter.operands.size()) return bound.plan;
  return bound.bridge.Guard([&] {
    std::unique_ptr<ScanPlan> narrowed = whole.Narrowed(narrower.filter);
    return narrowed ? std::move(narrowed) : bound.table->Plan(narrower);
  });
}

duckdb::unique_ptr<duckdb::GlobalTableFunctionState> StartScan(duckdb::ClientContext& context,
                                                               duckdb::TableFunctionInitInput& input) {
  const auto& bound = input.bind_data->Cast<BoundScan>();
  const std::vector<Field>& all = bound.table->definition().schema.fields;
  auto scan = duckdb::make_uniq<RunningScan>();
  std::vector<int> columns;
  std::vector<Field> fields;
  for (std::size_t i = 0; i < input.column_ids.size(); ++i) {
    const bool is_hidden = input.column_ids[i] == duckdb::VIRTUAL_COLUMN_START;
    if (input.column_ids[i] >= all.size() && !is_hidden) continue;
    columns.push_back(static_cast<int>(is_hidden ? all.size() : input.column_ids[i]));
    fields.push_back(is_hidden ? bound.table->hidden_column().value() : all[input.column_ids[i]]);
    scan->outputs.push_back(i);
  }
  scan->types = TypesOf(context, fields);
  const std::vector<Field> seen = WithMicrosecondInstants(fields);
  for (int i = 0; i < std::ssize(fields); ++i) {
    if (const auto type = seen[i].type.ToArrow(); !type->Equals(fields[i].type.ToArrow()))
      scan->cut_types[i] = type;
  }
  scan->scanned = {bound.table, PlanForJoinKeys(bound, input)};
  bound.bridge.Guard([&] {
    scan->scanner.emplace(*scan->scanned.plan, std::move(columns), bound.bridge.context,
                          bound.bridge.read_ahead);
  });
  return scan;
}

duckdb::unique_ptr<duckdb::LocalTableFunctionState> StartThread(duckdb::ExecutionContext& context,
                                                                duckdb::TableFunctionInitInput& input,
                                                                duckdb::GlobalTableFunctionState* scan) {
  auto thread = duckdb::make_uniq<ScanThread>(context.client);
  thread->scanned = scan->Cast<RunningScan>().scanned;
  if (const auto& types = scan->Cast<RunningScan>().types; !types.empty())
    thread->chunk.Initialize(context.client, types);
  if (!input.filters) return thread;
  for (const auto& keys : *input.filters)
    thread->key_filters[keys.GetIndex()] =
        duckdb::TableFilterState::Initialize(context.client, keys.Filter());
  return thread;
}

bool NextBatch(duckdb::ClientContext& context, const Bridge& bridge, RunningScan& scan, ScanThread& thread) {
  std::shared_ptr<arrow::RecordBatch> batch;
  while (!batch || batch->num_rows() == 0) {
    batch = thread.piece.rows ? thread.piece.rows->Next() : nullptr;
    if (batch) continue;
    thread.piece.rows.reset();
    std::optional<Scanner::Piece> next = scan.scanner->Next();
    if (!next) return false;
    thread.piece = std::move(*next);
    thread.piece.rows->AllowCompact();
  }
  for (const auto& [i, type] : scan.cut_types) {
    if (!bridge.cuts_nanoseconds && HasNanosecondInstants(*batch->column_data(i)))
      FailNanoseconds(batch->column_name(i));
    batch = Unwrap(batch->SetColumn(i, batch->schema()->field(i)->WithType(type),
                                    Unwrap(CastCuttingTimes(*batch->column(i), type))));
  }
  if (!thread.schema || !thread.schema->Equals(batch->schema())) {
    thread.schema = batch->schema();
    thread.conversion = Describe(context, *thread.schema);
  }
  thread.columns = batch->column_data();
  thread.batch.Reset();
  thread.batch.chunk = duckdb::make_shared_ptr<duckdb::ArrowArrayWrapper>();
  Check(arrow::ExportRecordBatch(*batch, &thread.batch.chunk->arrow_array));
  return true;
}

// False at the scan's end.
bool NextChunk(duckdb::ClientContext& context, duckdb::TableFunctionInput& input, duckdb::DataChunk& output) {
  auto& scan = input.global_state->Cast<RunningScan>();
  auto& thread = input.local_state->Cast<ScanThread>();
  const auto rows_left = [&] { return thread.batch.chunk->arrow_array.length - thread.batch.chunk_offset; };
  Bridge& bridge = input.bind_data->Cast<BoundScan>().bridge;
  if (rows_left() == 0 && !bridge.Guard([&] { return NextBatch(context, bridge, scan, thread); }))
    return false;
  const auto rows = std::min<duckdb::idx_t>(rows_left(), STANDARD_VECTOR_SIZE);
  if (!scan.outputs.empty()) {
    thread.chunk.Reset();
    thread.chunk.SetChildCardinality(rows);
    duckdb::ArrowTableFunction::ArrowToDuckDB(thread.batch, thread.conversion.GetColumns(), thread.chunk);
    for (std::size_t i = 0; i < scan.outputs.size(); ++i) {
      thread.dictionaries[i].ReplaceThatOf(thread.chunk.data[i], rows, *thread.columns[i]);
      output.data[scan.outputs[i]].Reference(thread.chunk.data[i]);
    }
  }
  output.SetChildCardinality(rows);
  thread.batch.chunk_offset += rows;
  return true;
}

// Leaves out early the rows that a join above would drop. An empty chunk would end the scan.
void Scan(duckdb::ClientContext& context, duckdb::TableFunctionInput& input, duckdb::DataChunk& output) {
  for (; NextChunk(context, input, output); output.Reset()) {
    duckdb::SelectionVector kept;
    duckdb::idx_t count = output.size();
    for (const auto& [column, filter] : input.local_state->Cast<ScanThread>().key_filters) {
      if (count > 0)
        duckdb::ColumnSegment::FilterSelection(kept, output.data[column], *filter, output.size(), count);
    }
    if (count == output.size()) return;
    if (count > 0) return output.Slice(kept, count);
    if (context.IsInterrupted()) throw duckdb::InterruptException();
  }
}

// Lets DuckDB keep the order of the rows while many threads read.
duckdb::OperatorPartitionData Sequence(duckdb::ClientContext& /*context*/,
                                       duckdb::TableFunctionGetPartitionInput& input) {
  return duckdb::OperatorPartitionData(input.local_state->Cast<ScanThread>().piece.sequence);
}

}  // namespace

bool IsTableScan(const duckdb::LogicalGet& scan) { return scan.function.function == Scan; }

duckdb::vector<duckdb::LogicalType> TypesOf(duckdb::ClientContext& context, std::vector<Field> fields) {
  return Describe(context, *ToArrowSchema(WithMicrosecondInstants(std::move(fields)))).GetTypes();
}

duckdb::TableFunction ScanFunction(const char* name) {
  duckdb::TableFunction function(name, {}, Scan, nullptr, StartScan, StartThread);
  function.projection_pushdown = true;
  function.pushdown_complex_filter = PushConditions;
  function.cardinality = Cardinality;
  function.to_string = Explain;
  function.get_virtual_columns = VirtualColumns;
  function.get_partition_data = Sequence;
  return function;
}

}  // namespace lochan
