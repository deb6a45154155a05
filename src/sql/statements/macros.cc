#include "base/errors.h"
#include "base/text.h"
#include "session/stored_macros.h"
#include "sql/statements/execute.h"
#include "table/results.h"

namespace lochan {

Result Execute(Session& session, const statement::CreateMacro& create) {
  constexpr QueryEngine::Temporary kMacro = QueryEngine::Temporary::kMacro;
  CheckName("macro", create.name);
  QueryEngine& engine = session.engine();
  // The queries that lochan writes for MERGE and its like would call the macro too.
  if (engine.IsBuiltIn(create.name))
    Fail(ErrorCode::kAlreadyExists, "{} is a built-in function. Give the macro another name.", create.name);

  const QueryText& text = create.definition;
  bool is_made = false;
  if (create.is_temporary) {
    is_made = create.or_replace || !engine.HasTemporary(kMacro, create.name);
    if (is_made) engine.CreateMacro(create.name, text, session.ScopeOfQuery());
  } else {
    const std::string trial = "_" + create.name;  // No user's macro can have this name.
    engine.CreateMacro(trial, text, session.ScopeOfQuery());
    engine.DropTemporary(kMacro, trial);
    is_made =
        StoredMacros(session.default_catalog())
            .Store(create.name, text.script.substr(text.begin, text.end - text.begin), create.or_replace);
  }
  if (!is_made && !create.if_not_exists)
    Fail(ErrorCode::kAlreadyExists, "Macro {} exists already. Add OR REPLACE or IF NOT EXISTS.", create.name);
  if (!is_made || create.is_temporary || !session.dry_run()) return {};
  engine.CreateMacro(create.name, text, session.ScopeOfQuery());  // For the rest of the script.
  return DryRunResult("store macro " + create.name);
}

// A temporary macro hides a stored one, so it goes first.
Result Execute(Session& session, const statement::DropMacro& drop) {
  if (session.HasTemporary(QueryEngine::Temporary::kMacro, drop.name)) {
    session.engine().DropTemporary(QueryEngine::Temporary::kMacro, drop.name);
    return {};
  }
  const StoredMacros macros(session.default_catalog());
  if (!macros.Find(drop.name)) {
    if (drop.if_exists) return {};
    Fail(ErrorCode::kNotFound, "There is no macro {}.{} SHOW MACROS lists the stored ones.", drop.name,
         Suggest(drop.name, macros.List()));
  }
  macros.Drop(drop.name);
  return session.dry_run() ? DryRunResult("drop macro " + drop.name) : Result();
}

Result Execute(Session& session, const statement::ShowMacros& /*show*/) {
  const StoredMacros macros(session.default_catalog());
  Rows rows;
  for (const std::string& name : macros.List()) {
    if (const std::optional<std::string> definition = macros.Find(name)) rows.push_back({name, *definition});
  }
  return RowsResult({{"macro"}, {"definition"}}, rows);
}

}  // namespace lochan
