#include "sql/change/source_keys.h"

#include <arrow/api.h>

#include <set>

#include "base/errors.h"
#include "base/text.h"
#include "schema/value_text.h"
#include "sql/change/conditions.h"
#include "sql/change/sql_builder.h"
#include "sql/parser/query_translation.h"

namespace lochan {
namespace {

// The values of one of the source's columns: all of them while they are few, and else their range.
class KeyValues {
 public:
  void Add(const Value& value) {
    if (IsNull(value)) return;
    const bool is_full = values_.size() > kMostListed;
    if (is_full && Compare(value, *values_.begin()) >= 0 && Compare(value, *values_.rbegin()) <= 0) return;
    values_.insert(value);
    if (is_full) values_.erase(std::next(values_.begin()));
  }

  std::string Condition(const std::string& column, const DataType& type) const {
    const auto literal = [&](const Value& value) {
      return type.is_text() || type.kind == TypeKind::kDate ? QuoteString(FormatValue(type, value))
                                                            : FormatValue({TypeKind::kBigInt}, value);
    };
    // Unlike `false`, this is null for a null key, which is no news to the guard.
    if (values_.empty()) return Format("{0} <> {0}", column);
    if (values_.size() > kMostListed)
      return Format("{} BETWEEN {} AND {}", column, literal(*values_.begin()), literal(*values_.rbegin()));
    std::vector<std::string> literals;
    for (const Value& value : values_) literals.push_back(literal(value));
    return Format("{} IN ({})", column, Join(literals, ", "));
  }

  // Whether SQL can spell them all.
  bool has_literals(const DataType& type) const {
    constexpr std::int64_t kFirstDay = -719'162;  // 0001-01-01
    constexpr std::int64_t kLastDay = 2'932'896;  // 9999-12-31
    return std::ranges::all_of(values_, [&](const Value& value) {
      if (type.is_text()) return !std::get<std::string>(value).contains('\0');
      return type.kind != TypeKind::kDate ||
             (std::get<std::int64_t>(value) >= kFirstDay && std::get<std::int64_t>(value) <= kLastDay);
    });
  }

 private:
  static constexpr std::size_t kMostListed = 1000;

  struct Less {
    bool operator()(const Value& a, const Value& b) const { return Compare(a, b) < 0; }
  };

  std::set<Value, Less> values_;
};

// The engine knows of clocks and random numbers, but not that such a query may choose other rows each time.
bool MayChooseRows(const QueryText& source) {
  return std::ranges::any_of(TokensOf(source), [](const Token& token) {
    return token.Is("SAMPLE") || token.Is("TABLESAMPLE") || token.Is("LIMIT") || token.Is("FETCH");
  });
}

}  // namespace

bool ComparesAsItIs(const DataType& key, const RunningQuery& source, int column) {
  if (key.flavor != DataType::Flavor{} || !source.has_plain_type(column)) return false;
  const arrow::Type::type own = ToArrowSchema({{"", key}})->field(0)->type()->id();
  const arrow::Type::type other = source.schema()->field(column)->type()->id();
  if (arrow::is_signed_integer(own) && key.kind != TypeKind::kTime) return arrow::is_signed_integer(other);
  return own == other && (key.is_text() || key.kind == TypeKind::kDate);
}

std::vector<std::pair<int, std::string>> EquatedColumns(const WritableTable& table, const ChangeJoin& join) {
  const std::vector<Token> all = TokensOf(join.on);
  std::span<const Token> tokens = all;
  const auto count = [&](std::string_view word) {
    return std::ranges::count_if(tokens, [&](const Token& token) { return token.Is(word); });
  };
  if (count("(") == 1 && tokens.front().Is("(") && tokens.back().Is(")"))
    tokens = tokens.subspan(1, tokens.size() - 2);

  // Splits at each AND that joins conditions. With an OR or a CASE between them, none of them need hold.
  std::vector<std::vector<Token>> conditions(1);
  int depth = 0;
  bool in_between = false;
  for (const Token& token : tokens) {
    if (token.Is("(") || token.Is("[") || token.Is("{")) ++depth;
    if (token.Is(")") || token.Is("]") || token.Is("}")) --depth;
    if (depth == 0 && (token.Is("OR") || token.Is("CASE"))) return {};
    if (depth == 0 && token.Is("AND") && !std::exchange(in_between, false)) {
      conditions.emplace_back();
      continue;
    }
    if (depth == 0 && token.Is("BETWEEN")) in_between = true;
    conditions.back().push_back(token);
  }

  std::vector<std::pair<int, std::string>> pairs;
  for (const std::vector<Token>& t : conditions) {
    // `a.x = b.y`
    if (t.size() != 7 || !t[1].Is(".") || !t[3].Is("=") || !t[5].Is(".") || !t[2].is_name() ||
        !t[6].is_name())
      continue;
    for (const auto [own, other] : {std::pair(0, 4), std::pair(4, 0)}) {
      const int column = FindField(table.schema().fields, t[own + 2].Value());
      if (column >= 0 && EqualsIgnoreCase(t[own].Value(), join.target_alias) &&
          EqualsIgnoreCase(t[other].Value(), join.source_alias))
        pairs.emplace_back(column, t[other + 2].Value());
    }
  }
  return pairs;
}

SourceKeys FindSourceKeys(Session& session, const WritableTable& table, const ChangeJoin& join,
                          const InputHints& hints) {
  const std::vector<std::pair<int, std::string>> pairs = EquatedColumns(table, join);
  if (pairs.empty() || MayChooseRows(join.source)) return {};
  std::vector<std::string> names;
  for (const auto& [column, name] : pairs) names.push_back(DoubleQuoted(name));
  const SqlBuilder sql = SqlBuilder(Format("SELECT {} FROM ", Join(names, ", "))) << join.source;
  std::unique_ptr<RunningQuery> query;
  try {
    query = LookAhead(session, sql.text(), hints);
  } catch (const Error& error) {
    // The statement's own query meets the same mistake, and can say where it is.
    if (error.code() != ErrorCode::kInvalidArgument) throw;
  }
  if (!query || !session.engine().was_repeatable()) return {};

  const std::vector<Field>& fields = table.schema().fields;
  std::map<int, KeyValues> keys;
  for (int i = 0; i < std::ssize(pairs); ++i) {
    if (ComparesAsItIs(fields[pairs[i].first].type, *query, i)) keys[i];
  }
  if (keys.empty()) return {};
  std::int64_t row_count = 0;
  const std::unique_ptr<RowSource> rows = query->Rows();
  while (const std::shared_ptr<arrow::RecordBatch> batch = rows->Next()) {
    row_count += batch->num_rows();
    for (auto& [i, values] : keys) {
      const std::shared_ptr<arrow::Array> column = batch->column(i);
      for (std::int64_t row = 0; row < batch->num_rows(); ++row) values.Add(ValueAt(*column, row));
    }
  }

  std::vector<std::string> of_target;
  std::vector<std::string> of_source;
  for (const auto& [i, values] : keys) {
    const Field& field = fields[pairs[i].first];
    if (!values.has_literals(field.type)) continue;
    of_target.push_back(
        values.Condition(DoubleQuoted(join.target_alias) + "." + DoubleQuoted(field.name), field.type));
    of_source.push_back(values.Condition(names[i], field.type));
  }
  if (of_target.empty()) return {.row_count = row_count};
  return {Join(of_target, " AND "),
          Format("CASE WHEN ({}) IS FALSE THEN error('The source gave other rows when it was "
                 "read again. Run the statement again; if the source is not meant to be stable, store it in "
                 "a table first.') ELSE true END",
                 Join(of_source, " AND ")),
          row_count};
}

}  // namespace lochan
