#include "cli/sql_completion.h"

#include <arrow/api.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "sql/parser/words.h"

namespace lochan {
namespace {

constexpr std::string_view kKeywords =
    "ADD ALTER ANALYZE AND ATTACH BETWEEN CALL CASCADE CASE CAST CATALOGS COLUMN COLUMNS COMMENT CONSTRAINT "
    "COPY "
    "CREATE DATABASE DATABASES DELETE DESCRIBE DETACH DISTINCT DROP ELSE EXISTS EXPLAIN EXTENDED FROM GROUP "
    "HAVING "
    "HISTORY INSERT INTO JOIN LEFT LIKE LIMIT LOCATION MACRO MACROS MATCHED MERGE NOT NULL OPTIMIZE ORDER "
    "OVERWRITE "
    "PARTITION PARTITIONED PARTITIONS PRIMARY QUALIFY RENAME REPLACE RESET RESTORE RETAIN SELECT SET SHOW "
    "SUMMARIZE "
    "TABLE TABLES TBLPROPERTIES TEMPORARY THEN TIMESTAMP TRUNCATE UNION UPDATE USE USING VACUUM VALUES "
    "VARIABLE "
    "VERSION VIEW VIEWS WHEN WHERE WITH";

bool PrecedesTable(const Token& token) {
  return IsOneOf(
      token, {"FROM", "JOIN", "INTO", "OVERWRITE", "UPDATE", "TABLE", "VIEW", "DESCRIBE", "DESC", "HISTORY",
              "PARTITIONS", "OPTIMIZE", "VACUUM", "RESTORE", "TRUNCATE", "COPY", "USING"});
}

// The first column of a statement's rows, each as SQL must spell it, after `prefix`.
void AddNames(Lake& lake, const std::string& statement, const std::string& prefix,
              std::set<std::string>& names) {
  try {
    const Result result = lake.Sql(statement);
    while (const std::shared_ptr<arrow::RecordBatch> batch = result.Next()) {
      for (const auto name : static_cast<const arrow::StringArray&>(*batch->column(0)))
        names.insert(prefix + EscapeControls(QuoteName(name.value_or(""))));
    }
  } catch (const Error&) {
    return;  // The statement is half written, so what it names need not exist.
  }
}

// The names that follow FROM and its like, quoted anew.
std::set<std::string> TablesNamedIn(const std::string& statement) {
  std::set<std::string> tables;
  for (Token token = ReadToken(statement, 0); token.kind != Token::Kind::kEnd;) {
    const bool precedes = PrecedesTable(token);
    token = ReadToken(statement, token.end());
    std::vector<std::string> parts;
    for (Token part = token; precedes && part.is_name();) {
      parts.push_back(DoubleQuoted(part.Value()));
      const Token dot = ReadToken(statement, part.end());
      part = dot.Is(".") ? ReadToken(statement, dot.end()) : Token();
    }
    if (!parts.empty()) tables.insert(Join(parts, "."));
  }
  return tables;
}

}  // namespace

std::vector<std::string> CompleteSql(Lake& lake, std::string_view before, std::string_view word,
                                     std::string_view after) {
  Token last;
  for (Token token = ReadToken(before, 0); token.kind != Token::Kind::kEnd;
       token = ReadToken(before, token.end()))
    last = token;
  if (last.kind == Token::Kind::kUnterminated) return {};

  // A dot follows a database where a table is due, and elsewhere a table or its alias.
  const std::string qualifier(word.substr(0, word.rfind('.') + 1));
  std::set<std::string> names;
  if (PrecedesTable(last)) {
    const std::string within = qualifier.empty() ? "" : " IN " + qualifier.substr(0, qualifier.size() - 1);
    for (const char* what : {"TABLES", "VIEWS"}) AddNames(lake, "SHOW " + (what + within), qualifier, names);
  } else {
    for (const std::string& table : TablesNamedIn(std::string(before) + " ? " + std::string(after)))
      AddNames(lake, "DESCRIBE TABLE " + table, qualifier, names);
  }
  if (qualifier.empty() && (PrecedesTable(last) || IsOneOf(last, {"USE", "DATABASE", "IN"})))
    AddNames(lake, "SHOW DATABASES", "", names);

  std::vector<std::string> matches;
  const auto is_match = [&](std::string_view name) {
    std::string unquoted = Lower(name);
    std::erase(unquoted, '`');
    return unquoted.starts_with(Lower(word));
  };
  std::ranges::copy_if(names, std::back_inserter(matches), is_match);
  if (!matches.empty() && PrecedesTable(last)) return matches;
  for (const std::string_view keyword : Split(kKeywords, ' ')) {
    if (!word.empty() && is_match(keyword))
      matches.push_back(word == Lower(word) ? Lower(keyword) : std::string(keyword));
  }
  std::ranges::sort(matches);
  matches.erase(std::ranges::unique(matches).begin(), matches.end());
  return matches;
}

}  // namespace lochan
