#include "table/abilities.h"

#include "base/errors.h"
#include "table/kind.h"

namespace lochan {

const SharedWrites& SharedWritesOf(const WritableTable& table) {
  if (const SharedWrites* ability = table.shared_writes()) return *ability;
  Fail(ErrorCode::kUnsupported,
       "{} is {}, which many workers cannot write together. Write it from one process.", table.name(),
       table.definition().kind().traits().a_table);
}

const DoneMarkers& DoneMarkersOf(const WritableTable& table) {
  if (const DoneMarkers* ability = table.done_markers()) return *ability;
  Fail(ErrorCode::kUnsupported,
       "{} is {}, whose partitions have no done markers. Query it for the rows instead.", table.name(),
       table.definition().kind().traits().a_table);
}

const PartitionDirectories& PartitionDirectoriesOf(const WritableTable& table, std::string_view statement) {
  if (const PartitionDirectories* ability = table.partition_directories()) return *ability;
  Fail(ErrorCode::kUnsupported, "{} is for directory tables, and {} is not one.", statement, table.name());
}

}  // namespace lochan
