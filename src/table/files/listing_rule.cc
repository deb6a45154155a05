#include "table/files/listing_rule.h"

#include <algorithm>
#include <array>

#include "base/errors.h"
#include "base/text.h"
#include "storage/path.h"
#include "table/job/job.h"
#include "table/write/marker_rule.h"

namespace lochan {
namespace {

struct Suffixes {
  std::string_view suffixes;
  std::string_view formats;  ///< Whose files can end in them.
};

constexpr auto kKnownSuffixes = std::to_array<Suffixes>(
    {{"parquet parq pq", "parquet"},
     {"orc", "orc"},
     {"csv tsv", "csv text"},
     {"json jsonl ndjson", "json text"},
     {"txt text log", "csv json text"},
     {"avro arrow feather xls xlsx doc docx pptx gif svg ipynb ini cfg conf pdf png jpg zip tar html xml "
      "yaml yml md py sh sql crc md5 sha256 tmp bak swp inprogress _copying_",
      ""}});

bool Lists(std::string_view words, std::string_view word) {
  return std::ranges::contains(Split(words, ' '), word);
}

// The name's suffix in lower case, after removing a compression suffix. Empty if there is none.
std::string SuffixOf(std::string_view name) {
  const std::string lower = Lower(name);
  std::vector<std::string_view> parts = Split(lower, '.');
  if (parts.size() > 1 && Lists("gz bz2 zst snappy lz4 deflate", parts.back())) parts.pop_back();
  return std::string(parts.size() > 1 ? parts.back() : "");
}

bool BelongsElsewhere(std::string_view name, std::string_view format) {
  const std::string suffix = SuffixOf(name);
  if (suffix == format) return false;
  if (suffix.empty()) return Lists("readme license notice manifest", Lower(name));
  return std::ranges::any_of(kKnownSuffixes, [&](const Suffixes& known) {
    return Lists(known.suffixes, suffix) && !Lists(known.formats, format);
  });
}

bool IsPlaceholder(std::string_view relative) {
  return relative.empty() || relative.ends_with('/') || relative.ends_with("_$folder$");
}

}  // namespace

FileRole RoleOf(std::string_view relative, std::int64_t size, std::string_view format) {
  if (IsPlaceholder(relative) || std::ranges::any_of(Split(relative, '/'), IsHiddenName))
    return FileRole::kHidden;
  const std::string_view name = FileNameOf(relative);
  // lochan writes no empty file. So an empty file with a job's mark was truncated, and counts as data so that
  // reading it fails.
  return (size == 0 && FindJobMark(name).empty()) || BelongsElsewhere(name, format) ? FileRole::kForeign
                                                                                    : FileRole::kData;
}

bool IsNamedAsData(std::string_view name, std::string_view format, std::string_view more_suffixes) {
  const std::string suffix = SuffixOf(name);
  // Spark numbers a task's files `.c000`, and Impala `.0`.
  const bool is_number =
      std::ranges::all_of(suffix.substr(suffix.size() > 1 && suffix[0] == 'c' ? 1 : 0), IsDigit);
  const auto is_suffix = [&](std::string_view given) {
    given = Trim(given);
    return EqualsIgnoreCase(given.substr(given.starts_with('.') ? 1 : 0), suffix);
  };
  return is_number || std::ranges::any_of(Split(more_suffixes, ','), is_suffix) ||
         std::ranges::any_of(kKnownSuffixes, [&](const Suffixes& known) {
           return Lists(known.suffixes, suffix) && Lists(known.formats, format);
         });
}

void RefuseUnderscoreKey(std::string_view directory, std::string_view relative,
                         const std::vector<std::string>& keys) {
  if (!relative.contains('=') || IsPlaceholder(relative) || IsHiddenName(FileNameOf(relative))) return;
  std::string key;
  for (const std::string_view name : Split(relative, '/')) {
    if (IsHiddenName(name) && !IsUnderscoreKey(name)) return;
    if (IsUnderscoreKey(name) && key.empty()) key = UnescapePathName(Split(name, '=')[0]);
  }
  if (key.empty() || std::ranges::any_of(keys, [&](const std::string& own) { return key.ends_with(own); }))
    return;
  Fail(ErrorCode::kUnsupported,
       "The files in {} are partitioned by '{}', whose underscore hides them from lochan but not from Spark. "
       "Rename the directories without it; or, to hide them from both, start their names with a dot. A query "
       "can read them by a pattern with '{}=*' in it.",
       directory, key, key);
}

bool GoesWithData(std::string_view relative) {
  const std::vector<std::string_view> parts = Split(relative, '/');
  if (std::ranges::any_of(std::span(parts).first(parts.size() - 1), IsHiddenName)) return false;
  const std::string_view name = parts.back();
  return IsPlaceholder(relative) || name == kMarkerName || name == kSummaryName ||
         (name.starts_with('.') && name.ends_with(".crc"));
}

}  // namespace lochan
