#pragma once

#include "session/session.h"

/// The ways in which a new table gets into its catalog, so that it is there whole or not at all. Each throws
/// kAlreadyExists if another job has taken the name.
namespace lochan {

/// For a table that needs nothing more.
void EnterTable(Session& session, const TableDefinition& table);

/// A directory table that takes over these partitions.
void AdoptPartitions(Session& session, TableDefinition table,
                     const std::vector<RegisteredPartition>& partitions);

/// A directory table or a Paimon table, which has its schema in `table`. Only a Paimon table's `rows` may be
/// null.
std::optional<WriteSummary> CreateWithFiles(Session& session, TableDefinition table, RowSource* rows);

/// For a table that its catalog has, but as unfinished. Waits for its creator, or else finishes it or drops
/// it.
void SettleCreation(Session& session, const TableDefinition& table);

}  // namespace lochan
