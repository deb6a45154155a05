#pragma once

#include "base/tasks/context.h"
#include "options/options.h"
#include "storage/storage.h"
#include "storage/stores.h"

namespace lochan {

/// Which options to connect with, and which dialect of S3 to speak.
enum class StoreKind : std::uint8_t { kS3, kOss, kGcs };

/// Opening one does not start the AWS SDK.
extern const StoreType kS3;
extern const StoreType kOss;
/// Google Cloud Storage, by its XML interface.
extern const StoreType kGcs;

}  // namespace lochan
