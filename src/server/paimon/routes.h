#pragma once

#include "server/paimon/call.h"

/// One function for each route. It returns the reply's body, or null for an empty object.
namespace lochan::server {

json GetConfig(const Call& call);
json ListDatabases(const Call& call);
json CreateDatabase(const Call& call);
json GetDatabase(const Call& call);
json DropDatabase(const Call& call);
json ListFunctions(const Call& call);
json GetFunction(const Call& call);

json ListTables(const Call& call);
json ListTableDetails(const Call& call);
json ListAllTables(const Call& call);
json GetTable(const Call& call);
json GetTableById(const Call& call);
json GetToken(const Call& call);
json RenameTable(const Call& call);
json DropTable(const Call& call);

json CreateTable(const Call& call);
json RegisterTable(const Call& call);
json AlterTable(const Call& call);

json ListPartitions(const Call& call);
json ListPartitionsByNames(const Call& call);
json CreatePartitions(const Call& call);
json DropPartitions(const Call& call);
json MarkPartitions(const Call& call);

json GetLatestSnapshot(const Call& call);
json GetSnapshot(const Call& call);
json ListSnapshots(const Call& call);
json Commit(const Call& call);
json RollBack(const Call& call);

json ListTags(const Call& call);
json GetTag(const Call& call);
json CreateTag(const Call& call);
json DeleteTag(const Call& call);
json ListBranches(const Call& call);
json CreateBranch(const Call& call);
json DropBranch(const Call& call);
json ForwardBranch(const Call& call);

json ListViews(const Call& call);
json ListViewDetails(const Call& call);
json GetView(const Call& call);
json CreateView(const Call& call);
json AlterView(const Call& call);
json RenameView(const Call& call);
json DropView(const Call& call);
/// Throws a Failure with 409 if a view has the name.
void RefuseNameOfView(const Call& call, const TableName& name);

json GetLock(const Call& call);
json ChangeLock(const Call& call);

}  // namespace lochan::server
