#pragma once

#include "base/tasks/context.h"
#include "options/options.h"
#include "storage/storage.h"

namespace lochan {

/// Which options to connect with, and which dialect of S3 to speak.
enum class StoreKind : std::uint8_t { kS3, kOss };

/// Gives the options, keys included, to send a request with now: the same object until they change. `refused`
/// is null, or what the store has just called expired. Thread-safe.
using KeySource = std::function<std::shared_ptr<const Options>(const Options* refused)>;

/// Storage for an object store. Making it does no I/O, and does not start the AWS SDK.
std::unique_ptr<Storage> MakeS3Storage(StoreKind kind, const Options& options, const Context& context,
                                       KeySource keys = nullptr);

}  // namespace lochan
