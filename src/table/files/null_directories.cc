#include "table/files/null_directories.h"

#include <algorithm>

#include "base/errors.h"
#include "base/tasks/task_window.h"
#include "base/text.h"
#include "format/parquet/parquet_format.h"
#include "options/option_list.h"
#include "storage/path.h"
#include "table/files/sample.h"
#include "table/job/job.h"

namespace lochan {
namespace {

enum class Writer : std::uint8_t { kNotParquet, kOther, kOldDuckDb, kNewDuckDb };

Writer WriterOf(const std::shared_ptr<Storage>& storage, const FileInfo& file) {
  std::string creator;
  try {
    creator = ParquetFormat::CreatorOf({storage, file});
  } catch (const std::exception&) {
    if (const Error error = ReadError(file.path); error.code() != ErrorCode::kCorrupt) throw Error(error);
    return Writer::kNotParquet;
  }
  if (!creator.starts_with("DuckDB")) return Writer::kOther;
  // The oldest releases of DuckDB give no version.
  const std::vector<std::string_view> version =
      Split(std::string_view(creator).substr(creator.rfind(" v") + 2), '.');
  const bool is_new =
      version.size() > 1 && std::pair(ParseNumber<int>(version[0]).value_or(0),
                                      ParseNumber<int>(version[1]).value_or(0)) >= std::pair(1, 5);
  return is_new ? Writer::kNewDuckDb : Writer::kOldDuckDb;
}

// With APPEND, DuckDB names a file by a UUID alone.
bool IsNamedByDuckDb(const FileInfo& file) {
  const std::string_view stem = Split(FileNameOf(file.path), '.')[0];
  return stem.starts_with("data_") || (stem.size() == 36 && std::ranges::count(stem, '-') == 4);
}

}  // namespace

bool StandForNull(const std::shared_ptr<Storage>& storage, const std::vector<FileInfo>& files,
                  bool has_hive_null, const Context& context) {
  constexpr std::size_t kSample = 64;
  std::vector<FileInfo> sample = files;
  std::erase_if(sample, [](const FileInfo& file) { return !FindJobMark(FileNameOf(file.path)).empty(); });
  sample = SpreadOver(sample, kSample);
  std::vector<char> is_null(sample.size());
  ForEach(context, kSample, sample.size(), [&](std::size_t i) {
    const Writer writer = WriterOf(storage, sample[i]);
    const bool name_shows_null =
        writer == Writer::kNotParquet && !has_hive_null && IsNamedByDuckDb(sample[i]);
    if (writer == Writer::kOldDuckDb || name_shows_null) is_null[i] = 1;
  });
  const auto null = std::ranges::find(is_null, 1);
  const auto text = std::ranges::find(is_null, 0);
  if (null == is_null.end() || text == is_null.end()) return null != is_null.end();
  Fail(ErrorCode::kInvalidArgument,
       "A directory named NULL stands for null in {}, and for the text 'NULL' in {}. Move the files of null "
       "to a directory named {}; or, in a table, set '{}' to say which holds.",
       sample[null - is_null.begin()].path, sample[text - is_null.begin()].path, kHiveNull,
       option::kDefaultPartitionName.key);
}

bool IsOfNewerDuckDb(const std::shared_ptr<Storage>& storage, const FileInfo& file) {
  return WriterOf(storage, file) == Writer::kNewDuckDb;
}

}  // namespace lochan
