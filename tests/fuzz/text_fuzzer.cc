#include <arrow/api.h>

#include <cstdlib>
#include <numeric>

#include "base/errors.h"
#include "input/text_files.h"
#include "storage/forwarding_storage.h"

namespace lochan {
namespace {

class OneFile final : public ForwardingStorage {
 public:
  explicit OneFile(std::string_view bytes) : bytes_(bytes) {}

  std::shared_ptr<arrow::Buffer> Read(const FileInfo& /*file*/, std::int64_t offset,
                                      std::int64_t length) override {
    return arrow::Buffer::FromString(std::string(bytes_.substr(offset, length)));
  }

 private:
  Storage& For(const std::string& /*path*/) override { std::abort(); }

  std::string_view bytes_;
};

std::shared_ptr<const FilesTable> Examine(std::string_view bytes, bool is_json) {
  static const Context kContext;
  try {
    return OpenTextFiles("/f", is_json, {{"/f", std::ssize(bytes)}}, std::make_shared<OneFile>(bytes), {}, {},
                         kContext);
  } catch (const Error&) {
    return nullptr;
  }
}

}  // namespace
}  // namespace lochan

// Any bytes as a CSV file and as a JSON file. Whatever the first pass accepts, the second must read without
// an error.
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  for (const bool is_json : {false, true}) {
    const auto table = lochan::Examine({data, size}, is_json);
    if (!table) continue;
    std::vector<int> columns(table->definition().schema.fields.size());
    std::ranges::iota(columns, 0);
    const auto plan = table->Plan({});
    const auto rows = plan->Project(columns)(0)->Load(0);
    while (const auto batch = rows->Next()) {
      if (!batch->ValidateFull().ok()) std::abort();
    }
  }
  return 0;
}
