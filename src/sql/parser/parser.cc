#include "sql/parser/parser.h"

#include <cstdlib>
#include "base/errors.h"
#include "base/text.h"
#include "sql/parser/parse_changes.h"
#include "sql/parser/parse_clauses.h"
#include "sql/parser/parse_history.h"
#include "sql/parser/parse_maintenance.h"
#include "sql/parser/parse_views.h"

namespace lochan {
namespace {

using namespace statement;

bool AcceptDatabase(SqlCursor& cursor) {
  return cursor.Accept("DATABASE") || cursor.Accept("SCHEMA") || cursor.Accept("NAMESPACE");
}

// `PRIMARY KEY (a, b)`, or those words alone after a column.
bool ParsePrimaryKey(SqlCursor& cursor, CreateTable& create, const Field* after) {
  const Token start = cursor.Peek();
  if (!cursor.Accept({"PRIMARY", "KEY"})) return false;
  if (!create.primary_keys.empty())
    cursor.FailAt(start, "a table has one primary key; list its columns as PRIMARY KEY (a, b)");
  create.primary_keys = after != nullptr ? std::vector{after->name} : ParseNameList(cursor, "a column name");
  cursor.Accept({"NOT", "ENFORCED"});
  return true;
}

void ParseColumns(SqlCursor& cursor, CreateTable& create) {
  do {
    if (ParsePrimaryKey(cursor, create, nullptr)) continue;
    if (cursor.Peek().Is("CONSTRAINT") || (cursor.Peek().Is("CHECK") && cursor.PeekSecond().Is("(")))
      Unsupported(cursor, "constraints among the columns",
                  "Add them with ALTER TABLE ... ADD CONSTRAINT name CHECK (...).");
    ParsePrimaryKey(cursor, create,
                    &create.columns.emplace_back(ParseColumnNamed(cursor, cursor.TakeName("a column name"))));
  } while (cursor.Accept(","));
  cursor.Expect(")");
}

// Keys are named, or as in Hive declared with their types.
void ParsePartitionKeys(SqlCursor& cursor, CreateTable& create) {
  cursor.Expect("(");
  do {
    if (cursor.PeekSecond().kind == Token::Kind::kWord) {
      create.columns.push_back(ParseField(cursor));
      create.partition_terms.push_back({{create.columns.back().name}});
    } else {
      create.partition_terms.push_back(ParseKeyTerm(cursor));
    }
    if (const KeyTerm& term = create.partition_terms.back(); term.is_plain_column())
      create.partition_keys.push_back(term.column[0]);
  } while (cursor.Accept(","));
  cursor.Expect(")");
}

bool ParseTableClause(SqlCursor& cursor, CreateTable& create) {
  const Token start = cursor.Peek();
  const auto once = [&](bool seen) {
    if (seen) cursor.FailAt(start, "this clause is given twice");
  };
  if (cursor.Accept("USING") || cursor.Accept({"STORED", "AS"})) {
    once(!create.format.empty());
    create.format = Lower(cursor.TakeName("a file format"));
  } else if (cursor.Accept({"PARTITIONED", "BY"})) {
    once(!create.partition_terms.empty());
    ParsePartitionKeys(cursor, create);
  } else if (cursor.Accept("LOCATION")) {
    once(create.location.has_value());
    create.location = cursor.TakeString("a location in quotes");
  } else if (cursor.Accept("COMMENT")) {
    once(!create.comment.empty());
    create.comment = cursor.TakeString("a comment in quotes");
  } else if (cursor.Accept("TBLPROPERTIES") || cursor.Accept("OPTIONS")) {
    for (auto& property : ParseProperties(cursor)) create.properties.push_back(std::move(property));
  } else if (start.Is("CLUSTERED")) {
    Unsupported(cursor, "CLUSTERED BY", "A Paimon table takes the options 'bucket' and 'bucket-key'.");
  } else {
    return false;
  }
  return true;
}

Statement ParseCreate(SqlCursor& cursor, const Token& first) {
  if (AcceptDatabase(cursor)) {
    CreateDatabase create{.if_not_exists = cursor.Accept({"IF", "NOT", "EXISTS"})};
    create.name = ParseDatabaseName(cursor);
    if (cursor.Accept("COMMENT")) create.comment = cursor.TakeString("a comment in quotes");
    return create;
  }
  const bool replace = cursor.Accept({"OR", "REPLACE"});
  if (std::optional<Statement> create = ParseCreateViewOrMacro(cursor, first, replace))
    return std::move(*create);
  const bool external = cursor.Accept("EXTERNAL");
  if (!cursor.Accept("TABLE")) cursor.Expected("TABLE, DATABASE, VIEW or MACRO");
  if (replace && cursor.Peek().Is("IF"))
    cursor.FailAt(cursor.Peek(), "write OR REPLACE or IF NOT EXISTS, and not both");
  CreateTable create{.if_not_exists = cursor.Accept({"IF", "NOT", "EXISTS"}), .or_replace = replace};
  create.table = ParseTableReference(cursor);
  if (cursor.Accept("(")) ParseColumns(cursor, create);
  while (ParseTableClause(cursor, create)) {
  }
  if (cursor.Accept("AS")) create.query = ParseQuery(cursor);
  if (!cursor.AtEnd()) cursor.Expected("USING, PARTITIONED BY, LOCATION, COMMENT, TBLPROPERTIES or AS");
  if (external && !create.location) cursor.Expected("LOCATION, since the table is EXTERNAL");
  return create;
}

Statement ParseDrop(SqlCursor& cursor) {
  if (std::optional<Statement> drop = ParseDropViewOrMacro(cursor)) return std::move(*drop);
  if (AcceptDatabase(cursor)) {
    DropDatabase drop{.if_exists = cursor.Accept({"IF", "EXISTS"})};
    drop.name = ParseDatabaseName(cursor);
    drop.cascade = !cursor.Accept("RESTRICT") && cursor.Accept("CASCADE");
    return drop;
  }
  if (!cursor.Accept("TABLE")) cursor.Expected("TABLE, DATABASE, VIEW or MACRO");
  DropTable drop{.if_exists = cursor.Accept({"IF", "EXISTS"})};
  drop.table = ParseTableReference(cursor);
  return drop;
}

Insert ParseInsert(SqlCursor& cursor) {
  Insert insert{.overwrite = cursor.Accept("OVERWRITE")};
  if (!insert.overwrite && !cursor.Accept("INTO")) cursor.Expected("INTO or OVERWRITE");
  cursor.Accept("TABLE");
  insert.table = ParseTableReference(cursor);
  if (cursor.Accept("PARTITION")) insert.partition = ParsePartitionSpec(cursor);
  insert.by_name = cursor.Accept({"BY", "NAME"});
  if (!insert.by_name && cursor.Peek().Is("(") && !StartsQuery(cursor))
    insert.columns = ParseNameList(cursor, "a column name");
  if (const Token start = cursor.Peek(); cursor.Accept({"REPLACE", "WHERE"})) {
    if (insert.overwrite || !insert.partition.empty())
      cursor.FailAt(start,
                    "REPLACE WHERE says what is replaced, so write INSERT INTO, and leave out PARTITION");
    insert.replace_where = ParseConditionBeforeQuery(cursor);
  }
  insert.query = ParseQuery(cursor);
  return insert;
}

std::optional<std::string> ParsePattern(SqlCursor& cursor) {
  if (!cursor.Accept("LIKE") && cursor.AtEnd()) return std::nullopt;
  return cursor.TakeString("a pattern in quotes");
}

Statement ParseShow(SqlCursor& cursor) {
  if (cursor.Accept("CATALOGS")) return ShowCatalogs{};
  if (cursor.Accept("DATABASES") || cursor.Accept("SCHEMAS") || cursor.Accept("NAMESPACES")) {
    ShowDatabases show;
    if (cursor.Accept("FROM") || cursor.Accept("IN")) show.within = ParseDatabaseName(cursor);
    show.pattern = ParsePattern(cursor);
    return show;
  }
  if (cursor.Accept("MACROS")) return ShowMacros{};
  if (cursor.Peek().Is("TABLES") || cursor.Peek().Is("VIEWS")) {
    ShowTables show{.lists_views = cursor.Take().Is("VIEWS")};
    if (cursor.Accept("FROM") || cursor.Accept("IN")) show.database = ParseDatabaseName(cursor);
    show.pattern = ParsePattern(cursor);
    return show;
  }
  if (cursor.Accept("PARTITIONS")) {
    ShowPartitions show{ParseTableReference(cursor)};
    if (cursor.Accept("PARTITION")) show.partition = ParsePartitionSpec(cursor);
    return show;
  }
  if (cursor.Accept({"CREATE", "TABLE"}) || cursor.Accept({"CREATE", "VIEW"}))
    return ShowCreateTable{ParseTableReference(cursor)};
  if (cursor.Accept("TBLPROPERTIES")) return ShowProperties{ParseTableReference(cursor)};
  if (cursor.Accept({"COLUMNS", "FROM"}) || cursor.Accept({"COLUMNS", "IN"}))
    return DescribeTable{ParseTableReference(cursor)};
  cursor.Expected(
      "CATALOGS, DATABASES, TABLES, VIEWS, MACROS, PARTITIONS, COLUMNS, CREATE TABLE, CREATE VIEW or "
      "TBLPROPERTIES");
}

Statement ParseDescribe(SqlCursor& cursor, const Token& first) {
  if (AcceptDatabase(cursor)) return DescribeDatabase{ParseDatabaseName(cursor)};
  if (cursor.Peek().Is("HISTORY") && cursor.PeekSecond().is_name() && cursor.Accept("HISTORY"))
    return ParseDescribeHistory(cursor);
  if (!cursor.Accept("TABLE") && (StartsQuery(cursor) || cursor.Peek().kind == Token::Kind::kString))
    return Query{TakeRest(cursor, first)};
  DescribeTable describe{.extended = cursor.Accept("EXTENDED") || cursor.Accept("FORMATTED")};
  describe.table = ParseTableReference(cursor);
  return describe;
}

Statement ParseExplain(SqlCursor& cursor, const Token& first) {
  cursor.Accept("ANALYZE");
  if (cursor.Peek().Is("INSERT")) {
    Unsupported(cursor, "EXPLAIN INSERT", "EXPLAIN its query, or use --dry-run to see what it would change.");
  }
  ParseQuery(cursor);
  return Explain{TakeRest(cursor, first)};
}

// A bare value is the rest of the statement, as in Spark.
Set ParseSet(SqlCursor& cursor) {
  if (cursor.AtEnd()) return {};
  Set set{cursor.Accept({"TIME", "ZONE"}) ? "TimeZone" : ParseOptionKey(cursor)};
  if (cursor.AtEnd()) return set;
  if (!cursor.Accept("=")) cursor.Accept("TO");
  if (cursor.AtEnd()) cursor.Expected("a value");
  const Token first = cursor.Take();
  set.value = first.Value();
  while (!cursor.AtEnd()) set.value = cursor.sql().substr(first.offset, cursor.Take().end() - first.offset);
  return set;
}

// A query in brackets, which are taken too.
QueryText TakeBracketedQuery(SqlCursor& cursor) {
  if (!StartsQuery(cursor)) cursor.Expected("a table, or a query in brackets");
  const std::size_t begin = cursor.Take().end();
  std::size_t end = begin;
  for (int depth = 1; depth > 0;) {
    if (cursor.AtEnd()) cursor.Expected("')'");
    const Token token = cursor.Take();
    if (token.Is("(")) ++depth;
    if (token.Is(")")) --depth;
    end = token.offset;
  }
  SqlCursor inner(cursor.sql().substr(0, end), begin);
  return ParseQuery(inner);
}

Copy ParseCopy(SqlCursor& cursor) {
  Copy copy;
  if (cursor.Peek().Is("(")) {
    copy.source = TakeBracketedQuery(cursor);
  } else {
    copy.source = ParseTableReference(cursor);
  }
  if (cursor.Peek().Is("FROM")) Unsupported(cursor, "COPY ... FROM", "Load with INSERT INTO t FROM 'file'.");
  if (cursor.Peek().Is("("))
    Unsupported(cursor, "a column list in COPY", "Write COPY (SELECT a, b FROM t) TO.");
  cursor.Expect("TO");
  if (cursor.Peek().Is("STDOUT")) Unsupported(cursor, "COPY TO STDOUT", "Run the query with --format csv.");
  copy.file = cursor.TakeString("a file's name in quotes");
  cursor.Accept("WITH");
  if (!cursor.Accept("(")) return copy;
  do {
    if (cursor.Peek().Is("PARTITION_BY"))
      Unsupported(cursor, "PARTITION_BY",
                  "Write CREATE TABLE ... USING parquet PARTITIONED BY (...) LOCATION.");
    auto& [key, value] = copy.options.emplace_back(Lower(cursor.TakeName("an option")), "true");
    if (cursor.Peek().Is(",") || cursor.Peek().Is(")")) continue;
    value = cursor.Peek().kind == Token::Kind::kWord ? Lower(cursor.Take().text) : ParseLiteral(cursor);
  } while (cursor.Accept(","));
  cursor.Expect(")");
  return copy;
}

SetVariable ParseSetVariable(SqlCursor& cursor) {
  SetVariable set{cursor.TakeName("a variable's name")};
  if (!cursor.Accept("TO")) cursor.Expect("=");
  if (cursor.AtEnd()) cursor.Expected("a value");
  set.expression = TakeRest(cursor, Token(cursor.Peek()));
  return set;
}

// A literal, or getenv('NAME'), which keeps a secret out of the script.
std::string ParseConnectionValue(SqlCursor& cursor) {
  if (!cursor.Accept({"GETENV", "("})) return ParseLiteral(cursor);
  const std::string variable = cursor.TakeString("a variable's name in quotes");
  cursor.Expect(")");
  const char* value = std::getenv(variable.c_str());
  if (value == nullptr)
    Fail(ErrorCode::kInvalidArgument, "The environment variable {} is not set. Export it.",
         Excerpt(variable));
  return value;
}

Attach ParseAttach(SqlCursor& cursor) {
  if (!cursor.Accept("CATALOG")) cursor.Accept("DATABASE");
  Attach attach{.if_not_exists = cursor.Accept({"IF", "NOT", "EXISTS"})};
  attach.address = ParseConnectionValue(cursor);
  cursor.Expect("AS");
  attach.name = Lower(cursor.TakeName("a name for the catalog"));
  if (cursor.Accept("OPTIONS") || cursor.Peek().Is("("))
    attach.options = ParseProperties(cursor, ParseConnectionValue);
  return attach;
}

Detach ParseDetach(SqlCursor& cursor) {
  if (cursor.PeekSecond().is_name() && !cursor.Accept("CATALOG")) cursor.Accept("DATABASE");
  Detach detach{.if_exists = cursor.Accept({"IF", "EXISTS"})};
  detach.name = Lower(cursor.TakeName("a catalog's name"));
  return detach;
}

Statement ParseAny(SqlCursor& cursor) {
  const Token first = cursor.Peek();
  if (StartsQuery(cursor)) return Query{ParseQuery(cursor)};
  if (cursor.Accept("SUMMARIZE")) return Query{TakeRest(cursor, first)};
  if (cursor.Accept("EXPLAIN")) return ParseExplain(cursor, first);
  if (cursor.Accept("INSERT")) return ParseInsert(cursor);
  if (cursor.Accept("DELETE")) return ParseDelete(cursor);
  if (cursor.Accept("UPDATE")) return ParseUpdate(cursor);
  if (cursor.Accept("MERGE")) return ParseMerge(cursor);
  if (cursor.Accept("CREATE")) return ParseCreate(cursor, first);
  if (cursor.Accept("DROP")) return ParseDrop(cursor);
  if (cursor.Accept("SHOW")) return ParseShow(cursor);
  if (cursor.Accept("DESCRIBE") || cursor.Accept("DESC")) return ParseDescribe(cursor, first);
  if (cursor.Accept("ALTER")) {
    std::optional<Statement> of_view = ParseAlterView(cursor);
    return of_view ? std::move(*of_view) : ParseAlter(cursor);
  }
  if (cursor.Accept("ANALYZE")) return ParseAnalyze(cursor);
  if (cursor.Accept("CALL")) return ParseCall(cursor);
  if (cursor.Accept("MSCK") || cursor.Accept("REPAIR")) return ParseRepair(cursor);
  if (cursor.Accept("TRUNCATE")) return ParseTruncate(cursor);
  if (cursor.Accept("RESTORE")) return ParseRestore(cursor);
  if (cursor.Accept("VACUUM")) return ParseVacuum(cursor);
  if (cursor.Accept("OPTIMIZE")) return ParseOptimize(cursor);
  if (cursor.Accept("ATTACH")) return ParseAttach(cursor);
  if (cursor.Accept("DETACH")) return ParseDetach(cursor);
  if (cursor.Accept("USE")) return Use{ParseDatabaseName(cursor)};
  if (cursor.Accept({"SET", "VARIABLE"}) || cursor.Accept({"SET", "VAR"})) return ParseSetVariable(cursor);
  if (cursor.Accept({"RESET", "VARIABLE"})) return SetVariable{cursor.TakeName("a variable's name")};
  if (cursor.Accept("SET")) return ParseSet(cursor);
  if (cursor.Accept("RESET")) return Reset{ParseOptionKey(cursor)};
  if (cursor.Accept("COPY")) return ParseCopy(cursor);
  if (first.Is("INSTALL") || first.Is("LOAD"))
    Unsupported(cursor, "extensions or LOAD DATA", "To load a file, write INSERT INTO t FROM 'file'.");
  if (first.Is("BEGIN") || first.Is("COMMIT") || first.Is("ROLLBACK"))
    Unsupported(cursor, "transactions", "Each statement commits by itself.");
  cursor.Expected(
      "a statement such as SELECT, INSERT, UPDATE, DELETE, MERGE, CREATE, ALTER, DROP, SHOW, DESCRIBE, "
      "EXPLAIN, RESTORE, OPTIMIZE, VACUUM, ATTACH, USE or SET");
}

// To any other parser, Flink's /*+ OPTIONS(...) */ is a comment, though it changes what is read.
void RefuseOptionHints(const QueryText& text) {
  for (std::size_t offset = text.begin; offset < text.end;) {
    const Token token = ReadToken(text.script, offset);
    const std::string between = Upper(text.script.substr(offset, token.offset - offset));
    if (between.contains("/*+") && between.contains("OPTIONS"))
      Unsupported(SqlCursor(text.script, offset), "OPTIONS hints", "Use VERSION AS OF, or SET the option.");
    offset = token.end();
  }
}

}  // namespace

std::optional<QueryText> FindStatement(std::string_view script, std::size_t offset) {
  Token token = ReadToken(script, offset);
  while (token.Is(";")) token = ReadToken(script, token.end());
  if (token.kind == Token::Kind::kEnd) return std::nullopt;
  QueryText text{script, token.offset};
  for (; token.kind != Token::Kind::kEnd && !token.Is(";"); token = ReadToken(script, token.end()))
    text.end = token.end();
  return text;
}

Statement ParseStatement(const QueryText& text) {
  const std::string_view own = text.script.substr(text.begin, text.end - text.begin);
  if (!IsUtf8(own) || own.contains('\0')) {
    Fail(ErrorCode::kInvalidArgument, "The statement {} is not UTF-8 text. Save the script as UTF-8.",
         Excerpt(MaskAttachments(own)));
  }
  if (own.contains("/*+")) RefuseOptionHints(text);
  SqlCursor cursor(text.script.substr(0, text.end), text.begin);
  Statement statement = ParseAny(cursor);
  if (!cursor.AtEnd()) cursor.Expected("the end of the statement");
  return statement;
}

}  // namespace lochan
