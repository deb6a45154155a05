#include "sql/parser/parse_evolution.h"

#include "base/format.h"
#include "base/text.h"
#include "sql/parser/parse_clauses.h"

namespace lochan {
namespace {

using namespace statement;

std::optional<Placement> ParsePlacement(SqlCursor& cursor) {
  if (cursor.Accept("FIRST")) return Placement{};
  if (cursor.Accept("AFTER")) return Placement{cursor.TakeName("a column name")};
  return std::nullopt;
}

AddColumns ParseAddColumns(SqlCursor& cursor, const TableReference& table) {
  AddColumns add{table};
  const bool bracketed = cursor.Accept("(");
  do {
    AddColumns::Item& item = add.items.emplace_back(ParseColumnPath(cursor));
    item.column = ParseColumnNamed(cursor, item.parent.back());
    item.parent.pop_back();
    item.place = ParsePlacement(cursor);
  } while (cursor.Accept(","));
  if (bracketed) cursor.Expect(")");
  return add;
}

DropColumns ParseDropColumns(SqlCursor& cursor, const TableReference& table) {
  DropColumns drop{table, cursor.Accept({"IF", "EXISTS"})};
  const bool bracketed = cursor.Accept("(");
  do {
    drop.columns.push_back(ParseColumnPath(cursor));
  } while (cursor.Accept(","));
  if (bracketed) cursor.Expect(")");
  return drop;
}

Statement ParseAlterColumn(SqlCursor& cursor, const TableReference& table) {
  cursor.Accept("COLUMN");
  const ColumnPath column = ParseColumnPath(cursor);
  if (cursor.Accept("TYPE") || cursor.Accept({"SET", "DATA", "TYPE"}))
    return WidenColumn{table, column, ParseType(cursor)};
  if (cursor.Accept({"DROP", "NOT", "NULL"})) return AlterColumn{table, column, AlterColumn::DropNotNull()};
  if (cursor.Accept("COMMENT"))
    return AlterColumn{table, column, AlterColumn::Comment{cursor.TakeString("a comment in quotes")}};
  if (cursor.Accept({"SET", "DEFAULT"}))
    return AlterColumn{table, column, AlterColumn::Default{ParseDefault(cursor)}};
  if (cursor.Accept({"DROP", "DEFAULT"})) return AlterColumn{table, column, AlterColumn::Default()};
  if (std::optional<Placement> place = ParsePlacement(cursor))
    return AlterColumn{table, column, std::move(*place)};
  Unsupported(cursor, "this change of a column",
              "It has ALTER COLUMN name TYPE type, for a wider type; and in an Iceberg table DROP NOT NULL, "
              "COMMENT, SET DEFAULT, "
              "DROP DEFAULT, FIRST and AFTER.");
}

KeyTerm ParsePartitionField(SqlCursor& cursor) {
  KeyTerm term = ParseKeyTerm(cursor);
  if (cursor.Accept("AS")) term.name = cursor.TakeName("a name for the partition field");
  return term;
}

// As in Spark, nulls come first in an ascending order, and last in a descending one.
SetSortOrder ParseSortOrder(SqlCursor& cursor, const TableReference& table) {
  SetSortOrder order{table};
  if (cursor.Accept("UNORDERED")) return order;
  cursor.Accept({"DISTRIBUTED", "BY", "PARTITION"});
  cursor.Accept("LOCALLY");
  if (!cursor.Accept({"ORDERED", "BY"})) cursor.Expected("ORDERED BY or UNORDERED");
  const bool bracketed = cursor.Accept("(");
  do {
    KeyTerm& term = order.terms.emplace_back(ParseKeyTerm(cursor));
    term.is_descending = !cursor.Accept("ASC") && cursor.Accept("DESC");
    term.has_nulls_first =
        cursor.Accept({"NULLS", "FIRST"}) || (!cursor.Accept({"NULLS", "LAST"}) && !term.is_descending);
  } while (cursor.Accept(","));
  if (bracketed) cursor.Expect(")");
  return order;
}

// The milliseconds of `count` DAYS, HOURS or MINUTES.
std::string ParseTimeUnit(SqlCursor& cursor, std::int64_t count) {
  if (cursor.Accept("DAYS") || cursor.Accept("DAY")) return std::to_string(count * 86'400'000);
  if (cursor.Accept("HOURS") || cursor.Accept("HOUR")) return std::to_string(count * 3'600'000);
  if (cursor.Accept("MINUTES") || cursor.Accept("MINUTE")) return std::to_string(count * 60'000);
  cursor.Expected("DAYS, HOURS or MINUTES");
}

void ParseRefOptions(SqlCursor& cursor, Call& call) {
  const auto take_count = [&] { return cursor.TakeInteger("a number", 1, INT32_MAX); };
  if (cursor.Accept({"AS", "OF", "VERSION"})) {
    if (cursor.Peek().kind != Token::Kind::kNumber) cursor.Expected("a snapshot's id");
    call.arguments["snapshot"] = cursor.Take().Value();
  }
  if (call.procedure == "create_branch") call.arguments["from_head"] = "true";
  if (cursor.Accept("RETAIN")) call.arguments["max_ref_age_ms"] = ParseTimeUnit(cursor, take_count());
  if (call.procedure != "create_branch" || !cursor.Accept({"WITH", "SNAPSHOT", "RETENTION"})) return;
  do {
    const std::int32_t count = take_count();
    if (cursor.Accept("SNAPSHOTS")) {
      call.arguments["min_snapshots_to_keep"] = std::to_string(count);
    } else {
      call.arguments["max_snapshot_age_ms"] = ParseTimeUnit(cursor, count);
    }
  } while (cursor.Peek().kind == Token::Kind::kNumber);
}

// These clauses are other spellings of procedures.
std::optional<Statement> ParseRefChange(SqlCursor& cursor, const TableReference& table) {
  for (const char* type : {"tag", "branch"}) {
    Call call{Format("create_{}", type), table, {{"table", table.table}}};
    const bool drops = cursor.Accept({"DROP", type});
    if (drops) {
      call.procedure = Format("delete_{}", type);
      if (cursor.Accept({"IF", "EXISTS"})) call.arguments["if_exists"] = "true";
    } else if (cursor.Accept({"CREATE", "OR", "REPLACE", type})) {
      call.arguments["replace"] = "true";
    } else if (cursor.Accept({"REPLACE", type})) {
      call.arguments["replace"] = call.arguments["must_exist"] = "true";
    } else if (cursor.Accept({"CREATE", type})) {
      if (cursor.Accept({"IF", "NOT", "EXISTS"})) call.arguments["if_not_exists"] = "true";
    } else {
      continue;
    }
    call.arguments[type] = cursor.Peek().kind == Token::Kind::kString
                               ? cursor.Take().Value()
                               : cursor.TakeName(Format("a name for the {}", type));
    if (!drops) ParseRefOptions(cursor, call);
    return call;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Statement> ParseEvolution(SqlCursor& cursor, const TableReference& table) {
  if (cursor.Accept({"ADD", "COLUMN"}) || cursor.Accept({"ADD", "COLUMNS"}))
    return ParseAddColumns(cursor, table);
  if (cursor.Accept({"DROP", "COLUMN"}) || cursor.Accept({"DROP", "COLUMNS"}))
    return ParseDropColumns(cursor, table);
  if (!cursor.PeekSecond().Is("TO") && (cursor.Accept({"RENAME", "COLUMN"}) || cursor.Accept("RENAME"))) {
    RenameColumn rename{table, ParseColumnPath(cursor)};
    cursor.Expect("TO");
    rename.to = cursor.TakeName("the new name");
    return rename;
  }
  if (cursor.Accept("ALTER") || cursor.Accept("MODIFY") || cursor.Accept("CHANGE"))
    return ParseAlterColumn(cursor, table);
  if (cursor.Accept({"ADD", "PARTITION", "FIELD"}))
    return AlterPartitioning{table, std::nullopt, ParsePartitionField(cursor)};
  if (cursor.Accept({"DROP", "PARTITION", "FIELD"})) return AlterPartitioning{table, ParseKeyTerm(cursor)};
  if (cursor.Accept({"REPLACE", "PARTITION", "FIELD"})) {
    AlterPartitioning replace{table, ParseKeyTerm(cursor)};
    cursor.Expect("WITH");
    replace.added = ParsePartitionField(cursor);
    return replace;
  }
  if (cursor.Accept("WRITE")) return ParseSortOrder(cursor, table);
  return ParseRefChange(cursor, table);
}

}  // namespace lochan
