#pragma once

#include "session/session.h"
#include "sql/parser/statement.h"

/// One overload for each statement.
namespace lochan {

/// Runs a text that holds exactly one statement.
Result RunOne(Session& session, std::string_view statement, const Variables& parameters = {});
/// Runs the work of one statement. If another job changes what the statement read before it can return a row
/// or commit, the work is retried, provided that its inputs can be read again.
Result RunStatement(Session& session, const std::function<Result()>& work);

Result Execute(Session& session, const statement::Query& query);
Result Execute(Session& session, const statement::Explain& explain);
Result Execute(Session& session, const statement::Set& set);
Result Execute(Session& session, const statement::SetVariable& set);
Result Execute(Session& session, const statement::Copy& copy);
Result Execute(Session& session, const statement::Reset& reset);

Result Execute(Session& session, const statement::Insert& insert);
Result Execute(Session& session, const statement::Delete& remove);
Result Execute(Session& session, const statement::Update& update);
Result Execute(Session& session, const statement::Merge& merge);

Result Execute(Session& session, const statement::Attach& attach);
Result Execute(Session& session, const statement::Detach& detach);
Result Execute(Session& session, const statement::ShowCatalogs& show);

Result Execute(Session& session, const statement::CreateDatabase& create);
Result Execute(Session& session, const statement::DropDatabase& drop);
Result Execute(Session& session, const statement::ShowDatabases& show);
Result Execute(Session& session, const statement::DescribeDatabase& describe);
Result Execute(Session& session, const statement::Use& use);
Result Execute(Session& session, const statement::ShowTables& show);

Result Execute(Session& session, const statement::CreateTable& create);
Result Execute(Session& session, const statement::DropTable& drop);

Result Execute(Session& session, const statement::CreateTemporaryView& create);
Result Execute(Session& session, const statement::CreateView& create);
Result Execute(Session& session, const statement::DropView& drop);
Result Execute(Session& session, const statement::RenameView& rename);
Result Execute(Session& session, const statement::CreateMacro& create);
Result Execute(Session& session, const statement::DropMacro& drop);
Result Execute(Session& session, const statement::ShowMacros& show);

Result Execute(Session& session, const statement::DescribeTable& describe);
Result Execute(Session& session, const statement::ShowCreateTable& show);
Result Execute(Session& session, const statement::ShowProperties& show);

Result Execute(Session& session, const statement::ShowPartitions& show);
Result Execute(Session& session, const statement::AddPartitions& add);
Result Execute(Session& session, const statement::DropPartitions& drop);
Result Execute(Session& session, const statement::Repair& repair);
Result Execute(Session& session, const statement::Truncate& truncate);

Result Execute(Session& session, const statement::Call& call);

Result Execute(Session& session, const statement::Analyze& analyze);

Result Execute(Session& session, const statement::SetProperties& set);
Result Execute(Session& session, const statement::UnsetProperties& unset);
Result Execute(Session& session, const statement::AddColumns& add);
Result Execute(Session& session, const statement::RenameColumn& rename);
Result Execute(Session& session, const statement::DropColumns& drop);
Result Execute(Session& session, const statement::WidenColumn& widen);
Result Execute(Session& session, const statement::AlterColumn& alter);
Result Execute(Session& session, const statement::AlterPartitioning& alter);
Result Execute(Session& session, const statement::SetSortOrder& order);
Result Execute(Session& session, const statement::AddConstraint& add);
Result Execute(Session& session, const statement::DropConstraint& drop);
Result Execute(Session& session, const statement::RenameTable& rename);

Result Execute(Session& session, const statement::DescribeHistory& describe);
Result Execute(Session& session, const statement::Restore& restore);
Result Execute(Session& session, const statement::Vacuum& vacuum);
Result CallExpirePartitions(Session& session, const TableReference& name);
Result Execute(Session& session, const statement::Optimize& optimize);

}  // namespace lochan
