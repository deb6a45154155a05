#pragma once

#include "session/session.h"
#include "table/kind.h"

/// The procedures that give a table files or metadata which exist already.
namespace lochan {

Result CallAddFiles(Session& session, const TableReference& name, const ProcedureCall& call);
Result CallRegisterTable(Session& session, const TableReference& name, const ProcedureCall& call);
Result CallMigrate(Session& session, const TableReference& name, const ProcedureCall& call);

}  // namespace lochan
