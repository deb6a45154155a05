#include "base/errors.h"
#include "base/text.h"
#include "options/history_options.h"
#include "schema/constraints.h"
#include "sql/statements/execute.h"
#include "table/lifecycle/new_schema.h"
#include "table/results.h"

namespace lochan {
namespace {

Result Alter(Session& session, const TableReference& name,
             const std::function<void(const TableKind&, TableSchema&)>& change) {
  const auto [table, branch] = session.RequireTarget(name);
  const TableKind& kind = table.kind();
  return kind.Alter(session.host(), table, branch, [&](TableSchema& schema) {
    change(kind, schema);
    session.constraints().Validate({.name = table.name, .schema = schema});
  });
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
  return Alter(session, set.table, [&](const TableKind& /*kind*/, TableSchema& schema) {
    for (const auto& [key, value] : set.properties) {
      CheckTableProperty(key);
      if (key.starts_with(kConstraintPrefix))
        Fail(ErrorCode::kInvalidArgument,
             "Option '{}' is a constraint. Use ALTER TABLE ... ADD CONSTRAINT, which checks the rows.", key);
      schema.options.Set(key, value);
    }
  });
}

Result Execute(Session& session, const statement::UnsetProperties& unset) {
  return Alter(session, unset.table, [&](const TableKind& /*kind*/, TableSchema& schema) {
    for (const std::string& key : unset.keys) {
      if (key == option::kColumnsVersion.key) CheckTableProperty(key);
      // The key may be one for a column, or another engine's.
      if (Options::Map values = schema.options.values(); values.erase(key) > 0) {
        schema.options = Options(std::move(values));
        continue;
      }
      const OptionInfo& option = FindOption(key);
      if (!unset.if_exists && !schema.options.Has(option)) {
        Fail(ErrorCode::kNotFound, "The table does not set '{}'. Add IF EXISTS to accept that.", key);
      }
      schema.options.Unset(option);
    }
  });
}

Result Execute(Session& session, const statement::AddColumns& add) {
  return Alter(session, add.table, [&](const TableKind& /*kind*/, TableSchema& schema) {
    for (const Field& column : add.columns) AppendColumn(schema, column);
  });
}

Result Execute(Session& session, const statement::RenameColumn& rename) {
  return AlterColumns(session, rename.table, [&](const TableKind& kind, TableSchema& schema) {
    kind.RenameColumn(schema, rename.column, rename.to);
  });
}

Result Execute(Session& session, const statement::DropColumns& drop) {
  return AlterColumns(session, drop.table, [&](const TableKind& kind, TableSchema& schema) {
    for (const std::string& name : drop.columns) {
      if (!drop.if_exists || FindField(schema.fields, name) >= 0) kind.DropColumn(schema, name);
    }
  });
}

Result Execute(Session& session, const statement::WidenColumn& widen) {
  return AlterColumns(session, widen.table, [&](const TableKind& kind, TableSchema& schema) {
    kind.WidenColumn(schema, widen.column, widen.type);
  });
}

}  // namespace lochan
