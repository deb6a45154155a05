#include <arrow/api.h>
#include <arrow/c/bridge.h>

#include <duckdb/common/arrow/arrow_appender.hpp>
#include <duckdb/common/arrow/arrow_converter.hpp>
#include <duckdb/common/vector_operations/vector_operations.hpp>
#include <ranges>

#include "base/arrow_status.h"
#include "base/format.h"
#include "base/text.h"
#include "format/cell_text.h"
#include "format/coerce.h"
#include "sql/duckdb/bridge.h"

namespace lochan {
namespace {

using duckdb::LogicalType;
using Id = duckdb::LogicalTypeId;

// The type that values are cast to on their way into a column. Arrow then changes the unit of times.
LogicalType CastTarget(const DataType& type) {
  using enum TypeKind;
  switch (type.kind) {
    case kBoolean:
      return Id::BOOLEAN;
    case kTinyInt:
      return Id::TINYINT;
    case kSmallInt:
      return Id::SMALLINT;
    case kInt:
      return Id::INTEGER;
    case kBigInt:
      return Id::BIGINT;
    case kFloat:
      return Id::FLOAT;
    case kDouble:
      return Id::DOUBLE;
    case kDecimal:
      return LogicalType::DECIMAL(type.precision, type.scale);
    case kChar:
    case kVarChar:
      return Id::VARCHAR;
    case kBinary:
    case kVarBinary:
      return Id::BLOB;
    case kDate:
      return Id::DATE;
    case kTime:
      return Id::TIME;
    case kTimestamp:
      return type.precision > 6 ? Id::TIMESTAMP_NS : Id::TIMESTAMP;
    case kTimestampLtz:
      return Id::TIMESTAMP_TZ;
    case kArray:
      return LogicalType::LIST(CastTarget(type.children[0].type));
    case kMap:
      return LogicalType::MAP(CastTarget(type.children[0].type), CastTarget(type.children[1].type));
    case kRow:
      break;
  }
  duckdb::child_list_t<LogicalType> children;
  for (const Field& field : type.children)
    children.emplace_back(duckdb::Identifier(field.name), CastTarget(field.type));
  return LogicalType::STRUCT(std::move(children));
}

// The nearest type that a table could hold. Types that have none, such as intervals, become text.
LogicalType Ordinary(const LogicalType& type) {
  switch (type.id()) {
    case Id::BOOLEAN:
    case Id::TINYINT:
    case Id::SMALLINT:
    case Id::INTEGER:
    case Id::BIGINT:
    case Id::HUGEINT:
    case Id::FLOAT:
    case Id::DOUBLE:
    case Id::DECIMAL:
    case Id::BLOB:
    case Id::DATE:
    case Id::TIME:
    case Id::TIMESTAMP:
    case Id::TIMESTAMP_MS:
    case Id::TIMESTAMP_NS:
    case Id::TIMESTAMP_TZ:
    case Id::TIMESTAMP_TZ_NS:
      return type;
    case Id::TIMESTAMP_SEC:
      return Id::TIMESTAMP;
    case Id::UTINYINT:
      return Id::SMALLINT;
    case Id::USMALLINT:
      return Id::INTEGER;
    case Id::UINTEGER:
      return Id::BIGINT;
    case Id::UBIGINT:
    case Id::UHUGEINT:
      return Id::HUGEINT;
    case Id::LIST:
      return LogicalType::LIST(Ordinary(duckdb::ListType::GetChildType(type)));
    case Id::ARRAY:
      return LogicalType::LIST(Ordinary(duckdb::ArrayType::GetChildType(type)));
    case Id::MAP:
      return LogicalType::MAP(Ordinary(duckdb::MapType::KeyType(type)),
                              Ordinary(duckdb::MapType::ValueType(type)));
    case Id::STRUCT:
    case Id::TUPLE: {
      duckdb::child_list_t<LogicalType> children;
      for (const auto& [name, child] : duckdb::StructType::GetChildTypes(type)) {
        children.emplace_back(name.empty() ? duckdb::Identifier(Format("col{}", children.size() + 1)) : name,
                              Ordinary(child));
      }
      return LogicalType::STRUCT(std::move(children));
    }
    default:
      return Id::VARCHAR;
  }
}

// DuckDB casts a struct by its fields' names, and drops without a word those that the target lacks.
void CheckNoFieldIsLost(const LogicalType& source, const DataType& type, const Field& column) {
  if (source.id() == Id::LIST && type.kind == TypeKind::kArray) {
    CheckNoFieldIsLost(duckdb::ListType::GetChildType(source), type.children[0].type, column);
  } else if (source.id() == Id::ARRAY && type.kind == TypeKind::kArray) {
    CheckNoFieldIsLost(duckdb::ArrayType::GetChildType(source), type.children[0].type, column);
  } else if (source.id() == Id::MAP && type.kind == TypeKind::kMap) {
    CheckNoFieldIsLost(duckdb::MapType::KeyType(source), type.children[0].type, column);
    CheckNoFieldIsLost(duckdb::MapType::ValueType(source), type.children[1].type, column);
  } else if (source.id() == Id::TUPLE && type.kind == TypeKind::kRow) {
    // A tuple is cast by position, and only if the counts agree.
    for (const auto& [given, field] :
         std::views::zip(duckdb::StructType::GetChildTypes(source), type.children))
      CheckNoFieldIsLost(given.second, field.type, column);
  } else if (source.id() == Id::STRUCT && type.kind == TypeKind::kRow) {
    for (const auto& [name, child] : duckdb::StructType::GetChildTypes(source)) {
      const int found = FindField(type.children, TextOf(name));
      if (found < 0) {
        Fail(ErrorCode::kInvalidArgument,
             "Column '{}' is {}, which has no field '{}'. Rename the field, or leave it out.", column.name,
             column.type.ToString(), TextOf(name));
      }
      CheckNoFieldIsLost(child, type.children[found].type, column);
    }
  }
}

duckdb::ClientProperties ArrowSettings(duckdb::ClientContext& context) {
  duckdb::ClientProperties properties;
  properties.client_context = &context;
  return properties;
}

std::shared_ptr<arrow::Schema> SchemaOf(duckdb::ClientContext& context,
                                        const duckdb::vector<LogicalType>& types,
                                        const duckdb::vector<std::string>& names) {
  ArrowSchema exported;
  duckdb::ClientProperties properties = ArrowSettings(context);
  duckdb::ArrowConverter::ToArrowSchema(&exported, types, names, properties);
  arrow::FieldVector fields = Unwrap(arrow::ImportSchema(&exported))->fields();
  for (std::size_t i = 0; i < types.size(); ++i) {
    if (types[i].id() == Id::HUGEINT) fields[i] = MarkAsInteger(*fields[i]);
  }
  return arrow::schema(std::move(fields));
}

class ResultRows final : public RowSource {
 public:
  // `targets` is empty if the rows are not bound for a table.
  ResultRows(std::unique_ptr<ResultChunks> result, duckdb::ClientContext& context, Bridge& bridge,
             duckdb::vector<LogicalType> types, std::vector<Field> targets)
      : result_(std::move(result)),
        context_(context),
        bridge_(bridge),
        types_(std::move(types)),
        targets_(std::move(targets)),
        schema_(SchemaOf(context, types_, result_->names())),
        target_schema_(ToArrowSchema(targets_)) {}

  std::shared_ptr<arrow::RecordBatch> Next() override {
    try {
      return Convert();
    } catch (const duckdb::Exception& problem) {
      bridge_.Throw(duckdb::ErrorData(problem));
    }
  }

 private:
  std::shared_ptr<arrow::RecordBatch> Convert() {
    const duckdb::unique_ptr<duckdb::DataChunk> chunk = result_->Next();
    if (result_->error()) bridge_.Throw(*result_->error());
    if (!chunk) return nullptr;
    duckdb::DataChunk cast;
    cast.InitializeEmpty(types_);
    for (std::size_t column = 0; column < types_.size(); ++column)
      cast.data[column].Reference(Cast(*chunk, column));
    cast.SetChildCardinality(chunk->size());
    ArrowArray exported;
    duckdb::ArrowConverter::ToArrowArray(cast, &exported, ArrowSettings(context_), {});
    std::shared_ptr<arrow::RecordBatch> batch = Unwrap(arrow::ImportRecordBatch(&exported, schema_));
    rows_ += chunk->size();
    return targets_.empty() ? batch : WithTargetTypes(*batch);
  }

  duckdb::Vector Cast(duckdb::DataChunk& chunk, std::size_t column) const {
    duckdb::Vector& source = chunk.data[column];
    if (source.GetType() == types_[column]) return duckdb::Vector::Ref(source);
    if (!targets_.empty() && !bridge_.cuts_nanoseconds)
      CheckKeepsNanoseconds(source, chunk.size(), targets_[column]);
    duckdb::Vector result(types_[column], chunk.size());
    std::string problem;
    try {
      // DefaultTryCast() ignores the session's time zone, and so works in UTC.
      const bool in_utc = !targets_.empty() && targets_[column].type.flavor == DataType::Flavor::kUtcClock;
      // The cast from text to a plain timestamp would drop an offset, so text is first cast to an instant.
      const bool is_text = source.GetType().id() == Id::VARCHAR && types_[column].id() == Id::TIMESTAMP;
      duckdb::Vector instants =
          in_utc && is_text ? duckdb::Vector(Id::TIMESTAMP_TZ, chunk.size()) : duckdb::Vector::Ref(source);
      if (in_utc && is_text)
        duckdb::VectorOperations::DefaultTryCast(source, instants, chunk.size(), &problem);
      const bool is_cast =
          in_utc ? duckdb::VectorOperations::DefaultTryCast(instants, result, chunk.size(), &problem)
                 : duckdb::VectorOperations::TryCast(context_, source, result, chunk.size(), &problem);
      if (is_cast && problem.empty()) return result;
    } catch (const duckdb::Exception& exception) {
      problem = duckdb::ErrorData(exception).RawMessage();
    }
    if (targets_.empty())
      Fail(ErrorCode::kInvalidArgument, "Cannot return column '{}': {}", result_->names()[column], problem);

    // The cast failed. Find the first row that does not fit, for the message.
    const Field& target = targets_[column];
    for (duckdb::idx_t row = 0; row < chunk.size(); ++row) {
      if (Fits(source.GetValue(row), types_[column])) continue;
      Fail(ErrorCode::kInvalidArgument,
           "Column '{}' is {}, but row {} has {} for it. Correct the value, use TRY_CAST, or check the order "
           "of the columns.",
           target.name, target.type.ToString(), rows_ + row + 1, Excerpt(source.GetValue(row).ToString()));
    }
    Fail(ErrorCode::kInvalidArgument, "Column '{}' is {}, and cannot take the query's values: {}",
         target.name, target.type.ToString(), problem);
  }

  // Refuses values that would lose their nanoseconds. A cast to a nanosecond instant goes through DuckDB's
  // TIMESTAMP_TZ, which has only microseconds.
  void CheckKeepsNanoseconds(duckdb::Vector& source, duckdb::idx_t rows, const Field& target) const {
    const Id from = source.GetType().id();
    if (target.type.kind != TypeKind::kTimestampLtz || target.type.precision <= 6 ||
        (from != Id::VARCHAR && from != Id::TIMESTAMP_NS && from != Id::TIMESTAMP_TZ_NS))
      return;
    duckdb::Vector fine(Id::TIMESTAMP_NS, rows);
    std::string problem;
    duckdb::VectorOperations::TryCast(context_, source, fine, rows, &problem);
    for (duckdb::idx_t row = 0; row < rows; ++row) {
      const duckdb::Value value = fine.GetValue(row);
      if (!value.IsNull() && value.GetValueUnsafe<std::int64_t>() % 1000 != 0) FailNanoseconds(target.name);
    }
  }

  bool Fits(const duckdb::Value& value, const LogicalType& type) const {
    try {
      std::string problem;
      return value.TryCastAs(context_, type, &problem) && problem.empty();
    } catch (const duckdb::Exception&) {
      return true;  // The types are at fault, not this value.
    }
  }

  std::shared_ptr<arrow::RecordBatch> WithTargetTypes(const arrow::RecordBatch& batch) const {
    arrow::ArrayVector columns = batch.columns();
    for (int i = 0; i < batch.num_columns(); ++i) {
      const std::shared_ptr<arrow::DataType>& type = target_schema_->field(i)->type();
      if (!targets_[i].type.is_nested() && columns[i]->type()->Equals(*type)) continue;
      CheckTimesAreStored(*columns[i]->data(), targets_[i]);
      const auto cast = CastCuttingTimes(*columns[i], type);
      if (!cast.ok()) {
        Fail(ErrorCode::kInvalidArgument, "Column '{}' is {}, and cannot take the query's values: {}",
             targets_[i].name, targets_[i].type.ToString(), cast.status().message());
      }
      columns[i] = *cast;
    }
    return arrow::RecordBatch::Make(target_schema_, batch.num_rows(), std::move(columns));
  }

  std::unique_ptr<ResultChunks> result_;
  duckdb::ClientContext& context_;
  Bridge& bridge_;
  duckdb::vector<LogicalType> types_;
  std::vector<Field> targets_;
  std::shared_ptr<arrow::Schema> schema_;
  std::shared_ptr<arrow::Schema> target_schema_;
  std::size_t rows_ = 0;
};

class DuckDbQuery final : public RunningQuery {
 public:
  DuckDbQuery(std::unique_ptr<ResultChunks> result, duckdb::ClientContext& context, Bridge& bridge)
      : result_(std::move(result)), context_(context), bridge_(bridge) {
    for (const LogicalType& type : result_->types()) types_.push_back(Ordinary(type));
    schema_ = SchemaOf(context, types_, result_->names());
  }

  bool has_rows() const override { return result_->has_rows(); }
  std::shared_ptr<arrow::Schema> schema() const override { return schema_; }

  bool has_plain_type(int column) const override {
    const LogicalType& type = result_->types()[column];
    if (type.id() != Id::VARCHAR) return type == types_[column] || type.IsIntegral();
    return duckdb::StringType::GetCollation(type).empty();
  }

  std::unique_ptr<RowSource> Rows() override {
    return std::make_unique<ResultRows>(std::move(result_), context_, bridge_, types_, std::vector<Field>());
  }

  std::unique_ptr<RowSource> RowsAs(std::vector<Field> targets) override {
    duckdb::vector<LogicalType> types;
    for (const Field& target : targets) {
      CheckNoFieldIsLost(result_->types()[types.size()], target.type, target);
      types.push_back(CastTarget(target.type));
    }
    return std::make_unique<ResultRows>(std::move(result_), context_, bridge_, std::move(types),
                                        std::move(targets));
  }

 private:
  std::unique_ptr<ResultChunks> result_;
  duckdb::ClientContext& context_;
  Bridge& bridge_;
  duckdb::vector<LogicalType> types_;
  std::shared_ptr<arrow::Schema> schema_;
};

}  // namespace

std::unique_ptr<RunningQuery> MakeRunningQuery(std::unique_ptr<ResultChunks> result,
                                               duckdb::ClientContext& context, Bridge& bridge) {
  return std::make_unique<DuckDbQuery>(std::move(result), context, bridge);
}

}  // namespace lochan
