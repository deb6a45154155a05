#include "sql/change/conditions.h"

#include <filesystem>

#include "base/errors.h"
#include "base/text.h"
#include "schema/find_field.h"
#include "sql/change/sql_builder.h"
#include "table/partition_spec.h"

namespace lochan {
namespace {

// `name` or `qualifier.name`.
struct ColumnName {
  std::string qualifier;
  std::string name;
  std::size_t end = 0;  // The position of the token after it.
};

std::optional<ColumnName> ColumnAt(const std::vector<Token>& tokens, std::size_t at) {
  if (at >= tokens.size() || !tokens[at].is_name() || (at > 0 && tokens[at - 1].Is("."))) return std::nullopt;
  if (at + 2 < tokens.size() && tokens[at + 1].Is("."))
    return ColumnName{tokens[at].Value(), tokens[at + 2].Value(), at + 3};
  return ColumnName{"", tokens[at].Value(), at + 1};
}

// The one column that is selected, if `IN (SELECT column FROM` starts here.
std::optional<ColumnName> ListedColumnAt(const std::vector<Token>& tokens, std::size_t at) {
  const auto accept = [&](std::string_view word) {
    const bool found = at < tokens.size() && tokens[at].Is(word);
    if (found) ++at;
    return found;
  };
  accept("NOT");
  if (!accept("IN") || !accept("(") || !accept("SELECT")) return std::nullopt;
  accept("DISTINCT");
  std::optional<ColumnName> column = ColumnAt(tokens, at);
  if (!column || column->end == tokens.size() || !tokens[column->end].Is("FROM")) return std::nullopt;
  return column;
}

// The FROM clause that starts at the token `from`, up to its WHERE or the end of its subquery.
QueryText FromClause(const QueryText& condition, const std::vector<Token>& tokens, std::size_t from) {
  QueryText clause{condition.script, tokens[from].offset, tokens[from].end()};
  int depth = 0;
  for (const Token& token : std::span(tokens).subspan(from)) {
    if (depth == 0 && (token.Is(")") || token.Is("WHERE"))) break;
    if (token.Is("(")) ++depth;
    if (token.Is(")")) --depth;
    clause.end = token.end();
  }
  return clause;
}

bool NamesPipe(const QueryText& text) {
  return std::ranges::any_of(TokensOf(text), [](const Token& token) {
    std::error_code absent;
    return token.kind == Token::Kind::kString &&
           std::filesystem::is_other(std::filesystem::status(token.Value(), absent));
  });
}

}  // namespace

std::vector<ComparedColumn> ComparedColumns(const WritableTable& table, const std::string& alias,
                                            const QueryText& condition) {
  const auto position = [&](const ColumnName& column) {
    const bool may_be_own = column.qualifier.empty() || EqualsIgnoreCase(column.qualifier, alias);
    return may_be_own ? FindField(table.schema().fields, column.name) : -1;
  };
  std::vector<ComparedColumn> found;
  const std::vector<Token> tokens = TokensOf(condition);
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const std::optional<ColumnName> left = ColumnAt(tokens, i);
    if (!left || left->end == tokens.size()) continue;
    if (const auto listed = ListedColumnAt(tokens, left->end); listed && position(*left) >= 0)
      found.push_back({position(*left), listed->name});
    const auto right = tokens[left->end].Is("=") ? ColumnAt(tokens, left->end + 1) : std::nullopt;
    if (!right) continue;
    if (position(*left) >= 0 && position(*right) < 0) found.push_back({position(*left), right->name});
    if (position(*right) >= 0 && position(*left) < 0) found.push_back({position(*right), left->name});
  }
  return found;
}

void RefuseUnfilledVariables(const WritableTable& table, const QueryText& condition) {
  const std::vector<Token> tokens = TokensOf(condition);
  const bool names_key = std::ranges::any_of(tokens, [&](const Token& token) {
    return token.is_name() && FindField(table.names().keys(), token.Value()) >= 0;
  });
  for (const Token& token : tokens) {
    if (names_key && token.kind == Token::Kind::kString)
      RefuseUnfilledVariable("A value in the condition", token.Value());
  }
}

void RefuseOwnColumnAsList(Session& session, const WritableTable& table, const QueryText& condition,
                           const InputHints& hints) {
  const std::vector<Token> tokens = TokensOf(condition);
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const std::optional<ColumnName> listed = tokens[i].Is("IN") ? ListedColumnAt(tokens, i) : std::nullopt;
    if (!listed || !listed->qualifier.empty() || FindField(table.schema().fields, listed->name) < 0) continue;
    try {
      const SqlBuilder sql = SqlBuilder(Format("DESCRIBE SELECT {} ", DoubleQuoted(listed->name)))
                             << FromClause(condition, tokens, listed->end);
      LookAhead(session, sql.text(), hints);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kInvalidArgument && error.code() != ErrorCode::kNotFound) throw;
      // Any other failure may come from taking the subquery out of its place.
      if (!std::string_view(error.what()).contains(Format("column \"{}\" not found", listed->name))) continue;
      Fail(ErrorCode::kInvalidArgument,
           "The subquery at {} selects '{}', which its own table or file does not have. SQL would take that "
           "column from {}, and compare each row with itself. Select the subquery's own column.",
           Split(PointAt(condition.script, tokens[i].offset), '\n')[0], listed->name, table.name());
    }
  }
}

std::unique_ptr<RunningQuery> LookAhead(Session& session, const QueryText& query, const InputHints& hints) {
  if (NamesPipe(query)) return nullptr;
  std::unique_ptr<RunningQuery> running;
  std::exception_ptr failure;
  try {
    running = session.engine().Run(query, session.ScopeOfQuery(hints));
  } catch (const Error&) {
    failure = std::current_exception();
  }
  if (!session.can_read_inputs_again()) {
    Fail(ErrorCode::kUnsupported,
         "This statement reads a pipe through a view. Name the pipe in the statement itself.");
  }
  if (failure) std::rethrow_exception(failure);
  return running;
}

}  // namespace lochan
