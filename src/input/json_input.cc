#include <unordered_map>

#include "base/errors.h"
#include "base/text.h"
#include "input/input_records.h"
#include "options/option_list.h"

namespace lochan {
namespace {

constexpr std::size_t kMostKeys = 10'000;

class JsonInput final : public InputRecords {
 public:
  JsonInput(const InputFile& file, const TextEncoding& encoding) : records_({file, encoding}, "") {}

  bool Next() override {
    if (!records_.Next()) return false;
    if (!records_.problem().empty()) Fail(ErrorCode::kCorrupt, "line {}: {}", line(), records_.problem());
    cells_.assign(names_.size(), nullptr);
    std::size_t position = 0;
    for (const JsonNode& member : records_.record().children) {
      const std::size_t column =
          position < names_.size() && names_[position] == member.key ? position : ColumnOf(member.key);
      if (cells_[column] != nullptr)
        Fail(ErrorCode::kCorrupt, "line {} has the key {} twice", line(), Excerpt(member.key));
      cells_[column] = &member;
      ++position;
    }
    return true;
  }

  std::int64_t line() const override { return records_.line(); }
  const std::vector<std::string>& names() const override { return names_; }
  const JsonNode* cell(std::size_t column) const override {
    return column < cells_.size() ? cells_[column] : nullptr;
  }
  char delimiter() const override { return 0; }

 private:
  std::size_t ColumnOf(std::string_view key) {
    const auto [entry, is_new] = columns_.emplace(Lower(key), names_.size());
    if (is_new) {
      if (names_.size() == kMostKeys)
        Fail(ErrorCode::kUnsupported, "it has more than {} different keys. Use read_json().", kMostKeys);
      names_.emplace_back(key);
      cells_.push_back(nullptr);
    }
    return entry->second;
  }

  JsonRecords records_;
  std::vector<std::string> names_;
  std::unordered_map<std::string, std::size_t> columns_;
  std::vector<const JsonNode*> cells_;
};

}  // namespace

std::unique_ptr<InputRecords> OpenJsonInput(const InputFile& file, const Options& options) {
  return std::make_unique<JsonInput>(file, TextEncoding::From(options, option::kInputEncoding));
}

}  // namespace lochan
