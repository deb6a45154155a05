#include "sql/own_files.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "table/directory/read/listing_rule.h"
#include "table/directory/read/other_formats.h"

namespace lochan {
namespace {

enum class Fate : std::uint8_t { kReusable, kData, kKept };

bool StartsWithOneOf(std::string_view name, std::string_view starts) {
  return std::ranges::any_of(Split(starts, ' '),
                             [&](std::string_view start) { return name.starts_with(start); });
}

// Writers keep what is not whole yet under a name that starts with a dot.
Fate FateInPaimonTable(std::string_view relative) {
  const std::vector<std::string_view> parts = Split(relative, '/');
  const std::string_view name = parts.back();
  const std::string_view directory = parts.size() > 1 ? parts[parts.size() - 2] : "";
  if (directory.starts_with("bucket-")) {
    const bool is_data =
        StartsWithOneOf(name, "data- changelog- index- .") ||
        std::ranges::contains(Split("parquet orc avro index blob", ' '), Split(name, '.').back());
    return is_data ? Fate::kData : Fate::kKept;
  }
  const bool is_at_root = parts.size() == 2 || (parts.size() == 4 && parts[0] == "branch");
  if (is_at_root && StartsWithOneOf(name, "manifest- index- stat- .") &&
      std::ranges::contains(Split("manifest index statistics", ' '), directory))
    return Fate::kData;
  const bool is_numbered =
      is_at_root &&
      std::ranges::contains(Split("snapshot schema tag consumer changelog service", ' '), directory) &&
      (name.starts_with(directory) || StartsWithOneOf(name, "LATEST EARLIEST ."));
  return is_numbered || GoesWithData(relative) || relative.contains("/_lochan/commit-ids/") ? Fate::kReusable
                                                                                            : Fate::kKept;
}

Fate FateInDirectoryTable(const TableDefinition& table, std::string_view relative, std::int64_t size) {
  if (GoesWithData(relative)) return Fate::kReusable;
  const Options& options = table.schema.options;
  const std::vector<std::string>& keys = table.schema.partition_keys;
  const std::vector<std::string_view> parts = Split(relative, '/');
  std::size_t start = 0;
  for (std::size_t level = 0; level < keys.size(); start += parts[level++].size() + 1) {
    const bool has_key =
        options.Is(option::kValueOnlyPaths, "true")
            ? !IsHiddenName(parts[level]) || parts[level] == options.Text(option::kDefaultPartitionName)
            : parts[level].contains('=') && UnescapePathName(Split(parts[level], '=')[0]) == keys[level];
    if (!has_key) return Fate::kKept;
    // Named as a partition, it is a link to one.
    if (level + 1 == parts.size()) return parts[level].contains('=') ? Fate::kReusable : Fate::kKept;
  }
  const std::string format = options.Text(option::kFileFormat);
  const bool is_data =
      RoleOf(relative.substr(start), std::max<std::int64_t>(size, 1), format) == FileRole::kData &&
      IsNamedAsData(parts.back(), format, options.Text(option::kDataSuffixes));
  return is_data ? Fate::kData : Fate::kKept;
}

}  // namespace

SortedFiles SortFiles(const TableDefinition& table, const std::vector<FileInfo>& files) {
  std::set<std::string_view> other_tables;
  for (const FileInfo& file : files) {
    const std::optional<std::string_view> root = FindOtherFormat(file.path);
    if (root && IsWithin(*root, table.location) &&
        (!table.is_paimon() || (*root != table.location && ParentOf(*root) != table.location + "/branch")))
      other_tables.insert(*root);
  }
  SortedFiles sorted;
  for (const FileInfo& file : files) {
    const std::string_view relative =
        std::string_view(file.path).substr(std::min(file.path.size(), table.location.size() + 1));
    if (IsWithin(relative, "_lochan")) continue;
    const bool is_others =
        std::ranges::any_of(other_tables, [&](std::string_view root) { return IsWithin(file.path, root); });
    const Fate fate = is_others           ? Fate::kKept
                      : table.is_paimon() ? FateInPaimonTable(relative)
                                          : FateInDirectoryTable(table, relative, file.size);
    (fate == Fate::kReusable ? sorted.reusable
     : fate == Fate::kData   ? sorted.data
                             : sorted.kept)
        .push_back(file.path);
  }
  return sorted;
}

}  // namespace lochan
