#include "sql/change/change_by_join.h"

#include <arrow/api.h>
#include <arrow/util/byte_size.h>

#include "base/arrow_status.h"
#include "base/errors.h"
#include "base/text.h"
#include "format/text/cell_values.h"
#include "options/memory_shares.h"
#include "sql/change/conditions.h"
#include "sql/load.h"
#include "sql/parser/query_translation.h"
#include "table/change/bucket_spool.h"

namespace lochan {
namespace {

constexpr const char* kSourcePart = "_lochan_part";

// What a join's hash tables take for a row beside its values.
constexpr std::int64_t kBytesBesideRow = 64;

// The query holds the source about three times: as it is, in a hash table, and as changed rows.
bool IsTooLarge(Session& session, const ChangeJoin& join, const SourceKeys& keys, const InputHints& hints) {
  constexpr std::int64_t kSampledRows = 2048;
  const std::int64_t room = MemoryShares(session.settings()).query / 4;
  if (keys.row_count.value_or(0) <= kSampledRows) return false;
  const SqlBuilder sql = SqlBuilder("SELECT * FROM ") << join.source << Format(" LIMIT {}", kSampledRows);
  const std::unique_ptr<RunningQuery> query = LookAhead(session, sql.text(), hints);
  const std::shared_ptr<arrow::RecordBatch> sample = query->Rows()->Next();
  if (!sample || sample->num_rows() == 0) return false;
  const std::int64_t row_bytes = Unwrap(arrow::util::ReferencedBufferSize(*sample)) / sample->num_rows();
  return *keys.row_count > room / (row_bytes + kBytesBesideRow);
}

// The join of the two sides, a few buckets at a time.
class JoinInParts {
 public:
  JoinInParts(Session& session, const std::shared_ptr<const WritableTable>& table, const JoinedChange& change)
      : session_(session),
        table_(*table),
        change_(change),
        rows_(table),
        query_(session, rows_, change.join.target_alias) {
    change.build(query_, SqlBuilder(Format("{} AS {}", kSourcePart, DoubleQuoted(change.join.source_alias))),
                 {});
  }

  // Returns false, with nothing changed, if the join has no key that can be hashed, or a column of the source
  // could not be stored as it is.
  bool Divide(const InputHints& hints, const SourceKeys& keys) {
    SqlBuilder sql = SqlBuilder("SELECT * FROM ") << change_.join.source;
    if (!keys.guard.empty()) sql << " WHERE " << keys.guard;
    std::vector<Field> targets;
    for (const auto& [name, field] : hints.by_name) targets.emplace_back(field).name = name;
    const std::unique_ptr<RunningQuery> source = StartLoad(session_, sql.text(), targets, hints).query;
    const std::optional<std::vector<Field>> fields = StorableFields(*source);
    if (!fields) return false;

    const std::vector<Field> read = query_.ColumnsRead();
    std::vector<int> source_keys;
    std::vector<int> target_keys;
    for (const auto& [column, name] : EquatedColumns(table_, change_.join)) {
      const Field& key = table_.schema().fields[column];
      const int other = FindField(*fields, name);
      if (other < 0 || !HashesAlike(key.type, *source, other, (*fields)[other].type)) continue;
      source_keys.push_back(other);
      target_keys.push_back(FindField(read, key.name));
    }
    if (source_keys.empty()) return false;
    source_.emplace(*fields, source_keys, *source->RowsAs(*fields));

    query_.UseWholeTarget();
    const bool prunes = !change_.reads_unmatched_rows && !keys.of_target.empty();
    const SqlBuilder scan(Format("SELECT {} FROM {} WHERE {}", QuotedList(FieldNames(read)), query_.Target(),
                                 prunes ? keys.of_target : "true"));
    target_.emplace(read, target_keys, *session_.Query(scan.text())->RowsAs(read));
    return true;
  }

  Result Apply() {
    ChangeSource part;
    return rows_.Apply(query_.actions(), [&]() -> std::optional<ChangedRows> {
      while (true) {
        if (std::optional<ChangedRows> changed = part ? part() : std::nullopt) return changed;
        part = nullptr;
        if (next_ == BucketSpool::kBuckets) return std::nullopt;
        part = StartNextPart();
      }
    });
  }

 private:
  static std::optional<std::vector<Field>> StorableFields(const RunningQuery& query) {
    std::vector<Field> fields;
    for (const auto& field : query.schema()->fields()) {
      if (!query.has_plain_type(static_cast<int>(fields.size()))) return std::nullopt;
      try {
        fields.push_back({field->name(), FromArrow(*field->type())});
      } catch (const Error&) {
        return std::nullopt;
      }
      if (fields.back().type.kind == TypeKind::kTime)
        fields.back().type.flavor = DataType::Flavor::kMicroseconds;
    }
    return fields;
  }

  static bool HashesAlike(const DataType& key, const RunningQuery& source, int column,
                          const DataType& other) {
    return ComparesAsItIs(key, source, column) ||
           (!key.is_nested() && !key.is_floating() && key.flavor == other.flavor &&
            key.ToArrow()->Equals(other.ToArrow()));
  }

  // The table's side is only streamed past the source's, so its size does not count.
  ChangeSource StartNextPart() {
    const std::int64_t room = MemoryShares(session_.settings()).query / 16;
    const std::size_t begin = next_;
    std::int64_t bytes = 0;
    do {
      bytes += source_->bytes_of(next_) + source_->rows_of(next_) * kBytesBesideRow;
    } while (++next_ < BucketSpool::kBuckets && bytes < room);
    session_.AddQueryTable(kSourcePart, source_->TableOf({.table = change_.join.source_alias}, begin, next_));
    return query_.StartOn(target_->TableOf(table_.definition().name, begin, next_));
  }

  Session& session_;
  const WritableTable& table_;
  const JoinedChange& change_;
  RowChange rows_;
  ChangeQuery query_;
  std::optional<BucketSpool> source_;
  std::optional<BucketSpool> target_;
  std::size_t next_ = 0;
};

}  // namespace

Result ChangeByJoin(Session& session, const std::shared_ptr<const WritableTable>& table,
                    const JoinedChange& change) {
  RowChange rows(table);
  ChangeQuery query(session, rows, change.join.target_alias);
  for (const QueryText& condition : change.conditions) query.NoteCondition(condition);
  const SourceKeys keys = FindSourceKeys(session, *table, change.join, query.hints());
  change.build(query, SqlBuilder() << change.join.source, keys);
  const InputHints hints = query.HintsWithNames();

  const auto run_in_parts = [&]() -> std::optional<Result> {
    JoinInParts parts(session, table, change);
    return parts.Divide(hints, keys) ? std::optional(parts.Apply()) : std::nullopt;
  };
  if (IsTooLarge(session, change.join, keys, hints)) {
    if (std::optional<Result> result = run_in_parts()) return std::move(*result);
  }
  // The search for a row that is changed twice is a join of its own. Where it can, it waits until there is
  // one.
  const bool defers_search = !rows.has_key() && session.can_read_inputs_again() && query.DropConflicts();
  try {
    return rows.Apply(query.actions(), query.Start());
  } catch (const Error& error) {
    if (defers_search && std::string_view(error.what()).starts_with(kChangedTwice) &&
        session.can_read_inputs_again()) {
      RowChange again(table);
      ChangeQuery with_search(session, again, change.join.target_alias);
      for (const QueryText& condition : change.conditions) with_search.NoteCondition(condition);
      change.build(with_search, SqlBuilder() << change.join.source, keys);
      return again.Apply(with_search.actions(), with_search.Start());
    }
    // The size of a source that cannot be read twice alike shows only now.
    if (!std::string_view(error.what()).starts_with(kOutOfMemory) ||
        EquatedColumns(*table, change.join).empty() || !session.can_read_inputs_again())
      throw;
    if (std::optional<Result> result = run_in_parts()) return std::move(*result);
    throw;
  }
}

}  // namespace lochan
