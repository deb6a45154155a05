#include <algorithm>
#include <span>
#include "base/errors.h"
#include "base/text.h"
#include "options/history_options.h"
#include "schema/constraints.h"
#include "session/table_location.h"
#include "sql/statements/execute.h"
#include "table/lifecycle/new_schema.h"
#include "table/results.h"

namespace lochan {
namespace {

Result Alter(Session& session, const Session::Target& target,
             const std::function<void(const TableKind&, TableSchema&)>& change) {
  const auto& [table, branch] = target;
  RequireWritable(table);
  const TableKind& kind = table.kind();
  return kind.Alter(session.HostOf(table), table, branch, [&](TableSchema& schema) {
    change(kind, schema);
    session.constraints().Validate({.name = table.name, .schema = schema});
  });
}

Result Alter(Session& session, const TableReference& name,
             const std::function<void(const TableKind&, TableSchema&)>& change) {
  return Alter(session, session.RequireTarget(name), change);
}

// Makes a change that takes a column's name to the field that `path` leads to. Inside another column, the
// change sees that one's fields as if they were a table's.
void ChangeAt(const TableKind& kind, TableSchema& schema, const ColumnPath& path,
              const std::function<void(TableSchema&, const std::string& name)>& change) {
  if (path.size() == 1) return change(schema, path[0]);
  RequireFieldIds(kind, "changes inside a nested column", "Use CREATE OR REPLACE TABLE ... AS.");
  if (!kind.traits().evolves_in_place) {
    return ChangeInside(schema, RequireColumn(schema.fields, path[0]), [&](TableSchema& inner) {
      ChangeAt(kind, inner, {path.begin() + 1, path.end()}, change);
    });
  }
  std::vector<Field>& fields = FieldsInside(schema.fields, std::span(path).first(path.size() - 1));
  TableSchema inner{.fields = fields, .options = schema.options};
  change(inner, path.back());
  fields = std::move(inner.fields);
}

void MoveColumn(std::vector<Field>& fields, const std::string& name, const statement::Placement& place) {
  const auto position = [&](const std::string& of) {
    return fields.begin() + (&RequireColumn(fields, of) - fields.data());
  };
  if (place.after && position(*place.after) == position(name))
    Fail(ErrorCode::kInvalidArgument, "Column '{}' cannot come after itself. Name another column.", name);
  Field moved = *position(name);
  fields.erase(position(name));
  fields.insert(place.after ? position(*place.after) + 1 : fields.begin(), std::move(moved));
}

// Where the files hold their columns by name, such a change rewrites them. So it counts as a write on any
// table.
Result AlterColumns(Session& session, const TableReference& name,
                    const std::function<void(const TableKind&, TableSchema&)>& change) {
  if (const std::shared_ptr<const WritableTable> table = session.OpenToWrite(name); table->HasLanded())
    return LandedBefore(table->name());
  Result result = Alter(session, name, change);
  if (!result.write && !session.dry_run()) session.LeaveReceipt();
  if (result.write && !result.write->landed_before)
    result.note = Format("Altered {}, and rewrote {}.", result.write->table,
                         Counted(result.write->deleted_files, "file"));
  return result;
}

}  // namespace

Result Execute(Session& session, const statement::SetProperties& set) {
  const Session::Target target = session.RequireTarget(set.table);
  for (const auto& [key, value] : set.properties)
    CheckDirectoryProperty(session.CatalogOf(target.table.name), target.table, key, value);
  return Alter(session, target, [&](const TableKind& kind, TableSchema& schema) {
    for (const auto& [key, value] : set.properties) {
      if (key.starts_with(kConstraintPrefix))
        Fail(ErrorCode::kInvalidArgument,
             "Option '{}' is a constraint. Use ALTER TABLE ... ADD CONSTRAINT, which checks the rows.", key);
      kind.SetProperty(schema.options, key, value);
    }
  });
}

Result Execute(Session& session, const statement::UnsetProperties& unset) {
  return Alter(session, unset.table, [&](const TableKind& kind, TableSchema& schema) {
    for (const std::string& key : unset.keys) {
      if (key == option::kColumnsVersion.key) CheckTableProperty(key);
      // The key may be one for a column, or another engine's.
      if (Options::Map values = schema.options.values(); values.erase(key) > 0) {
        schema.options = Options(std::move(values));
        continue;
      }
      // A kind that evolves in place has properties of any name.
      if (unset.if_exists && kind.traits().evolves_in_place && LookUpOption(key) == nullptr) continue;
      const OptionInfo& option = FindOption(key);
      if (!unset.if_exists && !schema.options.Has(option)) {
        Fail(ErrorCode::kNotFound, "The table does not set '{}'. Add IF EXISTS to accept that.", key);
      }
      schema.options.Unset(option);
    }
  });
}

Result Execute(Session& session, const statement::AddColumns& add) {
  return Alter(session, add.table, [&](const TableKind& kind, TableSchema& schema) {
    for (const auto& [parent, column, place] : add.items) {
      if (place) RequireFieldIds(kind, "placing a new column", "It goes last.");
      ColumnPath path = parent;
      path.push_back(column.name);
      ChangeAt(kind, schema, path, [&](TableSchema& around, const std::string& name) {
        kind.AddColumn(around, column);
        if (place) MoveColumn(around.fields, name, *place);
      });
    }
  });
}

Result Execute(Session& session, const statement::RenameColumn& rename) {
  return AlterColumns(session, rename.table, [&](const TableKind& kind, TableSchema& schema) {
    ChangeAt(kind, schema, rename.column, [&](TableSchema& around, const std::string& name) {
      kind.RenameColumn(around, name, rename.to);
    });
  });
}

Result Execute(Session& session, const statement::DropColumns& drop) {
  return AlterColumns(session, drop.table, [&](const TableKind& kind, TableSchema& schema) {
    for (const ColumnPath& path : drop.columns) {
      ChangeAt(kind, schema, path, [&](TableSchema& around, const std::string& name) {
        if (!drop.if_exists || FindField(around.fields, name) >= 0) kind.DropColumn(around, name);
      });
    }
  });
}

Result Execute(Session& session, const statement::WidenColumn& widen) {
  return AlterColumns(session, widen.table, [&](const TableKind& kind, TableSchema& schema) {
    ChangeAt(kind, schema, widen.column, [&](TableSchema& around, const std::string& name) {
      kind.WidenColumn(around, name, widen.type);
    });
  });
}

Result Execute(Session& session, const statement::AlterColumn& alter) {
  using Change = statement::AlterColumn;
  return Alter(session, alter.table, [&](const TableKind& kind, TableSchema& schema) {
    RequireFieldIds(kind, "this change of a column", "It has ALTER COLUMN name TYPE type, for a wider type.");
    ChangeAt(kind, schema, alter.column, [&](TableSchema& around, const std::string& name) {
      Field& column = RequireColumn(around.fields, name);
      if (const auto* comment = std::get_if<Change::Comment>(&alter.change)) {
        column.comment = comment->text;
      } else if (const auto* by_default = std::get_if<Change::Default>(&alter.change)) {
        column.default_value = by_default->value;
      } else if (const auto* place = std::get_if<statement::Placement>(&alter.change)) {
        MoveColumn(around.fields, name, *place);
      } else {
        column.type.nullable = true;
      }
    });
  });
}

Result Execute(Session& session, const statement::AlterPartitioning& alter) {
  return Alter(session, alter.table, [&](const TableKind& kind, TableSchema& schema) {
    RequireEvolution(kind, "changing the partitioning", "Copy the table with CREATE TABLE ... AS.");
    std::vector<KeyTerm>& terms = schema.partition_terms;
    if (alter.dropped) {
      const auto found = std::ranges::find_if(terms, [&](const KeyTerm& term) {
        return term.IsLike(*alter.dropped) ||
               (alter.dropped->is_plain_column() && term.name == alter.dropped->column[0]);
      });
      if (found == terms.end()) {
        Fail(ErrorCode::kNotFound,
             "The table has no partition field {}. SHOW CREATE TABLE shows those that it has.",
             alter.dropped->ToSql());
      }
      terms.erase(found);
    }
    if (alter.added) terms.push_back(*alter.added);
  });
}

Result Execute(Session& session, const statement::SetSortOrder& order) {
  return Alter(session, order.table, [&](const TableKind& kind, TableSchema& schema) {
    RequireEvolution(kind, "a sort order", "Write ORDER BY in the INSERT, or use OPTIMIZE ... ORDER BY.");
    schema.sort_order = order.terms;
  });
}

}  // namespace lochan
