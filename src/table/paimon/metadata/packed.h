#pragma once

#include "table/packed.h"
#include "table/paimon/read/read_file.h"

namespace lochan {

LOCHAN_PACKABLE(ByteRange, it.offset, it.length)

namespace paimon {

LOCHAN_PACKABLE(Stats, it.min, it.max, it.null_counts)
LOCHAN_PACKABLE(Bucket, it.partition, it.number)
LOCHAN_PACKABLE(Entry, it.deletes, it.bucket, it.total_buckets, it.name, it.size, it.rows, it.min_key,
                it.max_key, it.key_stats, it.value_stats, it.min_sequence, it.max_sequence, it.schema_id,
                it.level, it.extra_files, it.creation_millis, it.delete_rows, it.embedded_index, it.source,
                it.stats_columns, it.external_path, it.first_row_id, it.written_columns)
LOCHAN_PACKABLE(DataFile::Vector, it.index_file, it.range)

}  // namespace paimon
}  // namespace lochan
