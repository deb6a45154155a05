#pragma once

#include <cstdint>

/// The numbers of the fields that lochan uses, in the structs of the metastore's interface.
namespace lochan::hive {

using FieldId = std::int16_t;

namespace database_field {
inline constexpr FieldId kName = 1, kDescription = 2, kLocation = 3, kOwner = 6, kOwnerType = 7;
}
namespace table_field {
inline constexpr FieldId kName = 1, kDatabase = 2, kOwner = 3, kCreateTime = 4, kStorage = 7,
                         kPartitionKeys = 8, kParameters = 9, kViewOriginalText = 10, kViewExpandedText = 11,
                         kType = 12;
}
namespace storage_field {
inline constexpr FieldId kColumns = 1, kLocation = 2, kInputFormat = 3, kOutputFormat = 4, kBuckets = 6,
                         kSerde = 7, kBucketColumns = 8, kSortColumns = 9, kParameters = 10,
                         kHasSubdirectories = 12;
}
namespace serde_field {
inline constexpr FieldId kLibrary = 2, kParameters = 3;
}
namespace column_field {
inline constexpr FieldId kName = 1, kType = 2, kComment = 3;
}
namespace partition_field {
inline constexpr FieldId kValues = 1, kDatabase = 2, kTable = 3, kStorage = 6, kParameters = 7;
}
namespace shown_lock_field {
inline constexpr FieldId kId = 1, kPartition = 4, kType = 6, kTransaction = 7, kLastHeartbeat = 8, kUser = 10,
                         kHost = 11, kAgent = 13;
}

}  // namespace lochan::hive
