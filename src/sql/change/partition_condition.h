#pragma once

#include "session/session.h"
#include "table/history/versions.h"

namespace lochan {

/// Chooses the partitions for which a condition on the partition keys is true; without one, all. The result
/// must not outlive its arguments.
PartitionChooser ChooserFor(Session& session, const WritableTable& table,
                            const std::optional<QueryText>& condition);

/// The partitions that a plan has files of.
PartitionSet PartitionsOf(const ScanPlan& plan);

}  // namespace lochan
