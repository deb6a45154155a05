#pragma once

#include "table/change/row_ids.h"
#include "table/iceberg/write/data_writer.h"
#include "table/iceberg/write/snapshot_update.h"

namespace lochan::iceberg {

/// The rows that a write takes out of the table's data files.
struct RowRemoval {
  /// Those that a DELETE, an UPDATE or a MERGE has found. Call it after the statement's rows have ended.
  static RowRemoval Of(const IcebergTable& table, const RowIds& ids);
  /// Those that an overwrite replaces in the files of earlier partition specs, which hold other rows too. It
  /// notes in the update which files it has examined.
  static RowRemoval Of(const IcebergTable& table, const PartitionSelection& replaced, SnapshotUpdate& update);

  /// Copy-on-write: writes the files' other rows, and has the update remove the files.
  void CopyOtherRows(const IcebergTable& table, DataWriter& writer, SnapshotUpdate& update) &&;

  PlannedFiles files;  ///< Those that lose some rows.
  PositionsByFile rows;
  PlannedFiles whole;  ///< Those that go unread.
};

/// Whether the running statement writes delete files instead of copying.
bool MergesOnRead(const IcebergTable& table);

/// Gives updated rows the `_row_id` of the rows that they replace. Those ids are in the old files, so the
/// rows wait on disk until it is known which to read.
class UpdatedRows {
 public:
  explicit UpdatedRows(const IcebergTable& table);

  /// `rows` have the table's columns. `replaced` has the id, as RowIds gave it, of the row that each
  /// replaces; or only nulls, for inserted rows, which are written at once.
  void Write(const arrow::RecordBatch& rows, const std::shared_ptr<arrow::Array>& replaced,
             DataWriter& writer);
  void Finish(const RowIds& ids, const RowRemoval& removal, DataWriter& writer);

 private:
  const IcebergTable& table_;
  Spool waiting_;
};

}  // namespace lochan::iceberg
