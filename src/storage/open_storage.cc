#include "storage/open_storage.h"

#include "base/errors.h"
#include "storage/forwarding_storage.h"
#include "storage/local/local_storage.h"
#include "storage/s3/s3_storage.h"

namespace lochan {
namespace {

class StorageByScheme final : public ForwardingStorage {
 public:
  StorageByScheme(const Options& options, const Context& context)
      : s3_(MakeS3Storage(StoreKind::kS3, options, context)),
        oss_(MakeS3Storage(StoreKind::kOss, options, context)) {}

 private:
  Storage& For(const std::string& path) override {
    if (path.starts_with('/')) return *local_;
    if (path.starts_with("s3://")) return *s3_;
    if (path.starts_with("oss://")) return *oss_;
    Fail(ErrorCode::kUnsupported, "lochan cannot reach {}. It reads local, s3:// and oss:// paths.", path);
  }

  std::unique_ptr<Storage> local_ = MakeLocalStorage();
  std::unique_ptr<Storage> s3_;
  std::unique_ptr<Storage> oss_;
};

}  // namespace

std::shared_ptr<Storage> OpenStorage(const Options& options, const Context& context) {
  return std::make_shared<StorageByScheme>(options, context);
}

}  // namespace lochan
