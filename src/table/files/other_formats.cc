#include "table/files/other_formats.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/errors.h"
#include "base/tasks/task_window.h"
#include "base/text.h"
#include "storage/pvfs.h"
#include "storage/stores.h"

namespace lochan {
namespace {

struct OtherFormat {
  std::string_view name;  // With its article.
  std::string_view remedy;
  std::string_view directory;
  std::string_view name_start;
  bool (*has_file)(std::string_view name);
};

constexpr auto kFormats = std::to_array<OtherFormat>({
    {"a Paimon snapshot", "Write USING paimon, with that LOCATION.", "snapshot", "snapshot-",
     [](std::string_view name) {
       return name.starts_with("snapshot-") && ParseNumber<std::uint64_t>(name.substr(9));
     }},
    {"an Iceberg", "Write USING iceberg, with that LOCATION.", "metadata", "",
     [](std::string_view name) { return name.contains(".metadata.json"); }},
    {"a Delta", "Use an engine that has Delta.", "_delta_log", "",
     [](std::string_view name) { return name.ends_with(".json") || name.ends_with(".parquet"); }},
    {"a Hudi", "Use an engine that has Hudi.", ".hoodie", "hoodie.properties",
     [](std::string_view name) { return name == "hoodie.properties"; }},
    {"a Spark streaming job's",
     "Its _spark_metadata says which files count, so use Spark; or have Spark copy the rows.",
     "_spark_metadata", "",
     [](std::string_view name) { return ParseNumber<std::uint64_t>(Split(name, '.')[0]).has_value(); }},
});

constexpr OtherFormat kHiveAcid{"a transactional (ACID) Hive", "Use Hive, or have it copy the rows."};

// `base_0000001`, `delta_0000002_0000002_0000`, `delete_delta_0000003_0000003_0000`.
bool IsAcidDirectory(std::string_view name) {
  const std::vector<std::string_view> parts =
      Split(name.substr(name.starts_with("delete_delta_") ? 7 : 0), '_');
  const auto is_id = [&](std::size_t i) {
    return i < parts.size() && parts[i].size() >= 7 && std::ranges::all_of(parts[i], IsDigit);
  };
  return is_id(1) && (parts[0] == "delta" ? is_id(2) : parts[0] == "base" && parts[1].size() == 7);
}

const OtherFormat* FormatOf(std::string_view path) {
  if (IsAcidDirectory(FileNameOf(ParentOf(path)))) return &kHiveAcid;
  const auto* const found = std::ranges::find_if(kFormats, [&](const OtherFormat& format) {
    return FileNameOf(ParentOf(path)) == format.directory && format.has_file(FileNameOf(path));
  });
  return found != kFormats.end() ? found : nullptr;
}

[[noreturn]] void Refuse(std::string_view location, std::string_view root, const OtherFormat& format) {
  Fail(ErrorCode::kUnsupported,
       "{} holds {} table, whose rows are not simply its files. So {} cannot be a directory table. {}", root,
       format.name, root == location ? "it" : location,
       IsWithin(location, root) ? format.remedy : "Move that table elsewhere.");
}

// False for the metadata files of such a table, which a query is allowed to read.
bool MayBeData(std::string_view path) {
  constexpr auto kMetadata =
      std::to_array<std::string_view>({"metadata", "snapshot", "schema", "manifest", "tag", "consumer"});
  return !std::ranges::contains(kMetadata, FileNameOf(ParentOf(path))) && !IsHiddenName(FileNameOf(path)) &&
         std::ranges::none_of(Split(path, '/'), [](std::string_view name) {
           return name == "_lochan" || (IsSignificantHiddenName(name) && !IsUnderscoreKey(name));
         });
}

bool Holds(Storage& storage, const std::string& root, const OtherFormat& format) {
  const std::string directory = JoinPath(root, format.directory);
  if (AbilitiesOf(root).has_directories && storage.Stat(directory))
    return false;  // On disk, listing below a file is an error.
  ListRequest request{.prefix = Format("{}/{}", directory, format.name_start)};
  do {
    const ListPage page = storage.List(request);
    if (std::ranges::any_of(page.files, FormatOf, &FileInfo::path)) return true;
    request.page = page.next_page;
  } while (!request.page.empty());
  return false;
}

}  // namespace

std::optional<std::string_view> FindOtherFormat(std::string_view path) {
  return FormatOf(path) != nullptr ? std::optional(ParentOf(ParentOf(path))) : std::nullopt;
}

void RefuseOtherFormatAt(std::string_view location, std::string_view path) {
  const OtherFormat* format = FormatOf(path);
  if (format != nullptr && (format == &kHiveAcid || IsWithin(ParentOf(ParentOf(path)), location)))
    Refuse(location, ParentOf(ParentOf(path)), *format);
}

void RefuseOtherFormatsAmong(Storage& storage, const std::string& pattern,
                             const std::vector<FileInfo>& matched, const std::vector<std::string>& listed,
                             const Context& context) {
  const auto refuse = [&](std::string_view root, const OtherFormat& format) {
    Fail(ErrorCode::kUnsupported,
         "{} matches files of {} table in {}, whose rows are not simply its files. {} One file can be read "
         "by its whole name.",
         pattern, format.name, root, format.remedy);
  };
  std::set<std::string_view> around;
  for (const FileInfo& file : matched) {
    if (!MayBeData(file.path)) continue;
    if (FormatOf(file.path) == &kHiveAcid) refuse(ParentOf(ParentOf(file.path)), kHiveAcid);
    std::string_view directory = file.path;
    do {
      directory = ParentOf(directory);
    } while (directory.size() > 1 && around.insert(directory).second &&
             directory.size() > StoreOf(pattern).size());
  }
  for (const std::string& path : listed) {
    if (FormatOf(path) != &kHiveAcid && around.contains(ParentOf(ParentOf(path))))
      refuse(ParentOf(ParentOf(path)), *FormatOf(path));
  }
  // Probe only the directories that need it. An object store's listing has already shown everything below the
  // first wildcard, and of a catalog's paths only those within a table can be listed.
  const std::size_t shortest =
      pattern.starts_with(PvfsPath::kScheme) ? pattern.size() - PvfsPath(pattern).rest.size() : 0;
  std::erase_if(around, [&](std::string_view root) {
    return root.size() < shortest ||
           (!AbilitiesOf(root).has_directories && root.size() >= pattern.find_first_of("*?["));
  });
  const std::vector<std::string> roots(around.begin(), around.end());
  ForEach(context, AbilitiesOf(pattern).is_remote ? 64 : 1, roots.size() * kFormats.size(),
          [&](std::size_t i) {
            const std::string& root = roots[i / kFormats.size()];
            try {
              if (Holds(storage, root, kFormats[i % kFormats.size()]))
                refuse(root, kFormats[i % kFormats.size()]);
            } catch (const Error& error) {
              // The user may lack the right to list the directories above the pattern.
              if (error.code() != ErrorCode::kPermissionDenied) throw;
            }
          });
}

void RefuseOtherFormats(Storage& storage, const std::string& location, bool or_inside,
                        const Context& context) {
  std::vector<std::string> roots = {location};
  while (or_inside && roots.back().size() > StoreOf(location).size() + 1 && !ParentOf(roots.back()).empty())
    roots.emplace_back(ParentOf(roots.back()));
  ForEach(context, 64, roots.size() * kFormats.size(), [&](std::size_t i) {
    const std::string& root = roots[i / kFormats.size()];
    const OtherFormat& format = kFormats[i % kFormats.size()];
    try {
      if (Holds(storage, root, format)) Refuse(location, root, format);
    } catch (const Error& error) {
      if (root == location || error.code() != ErrorCode::kPermissionDenied) throw;
    }
  });
}

}  // namespace lochan
