#include "table/directory/read/list_partitions.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/errors.h"
#include "base/tasks/task_window.h"
#include "base/text.h"
#include "options/option_list.h"
#include "storage/bulk.h"
#include "storage/stores.h"
#include "table/files/listing_rule.h"
#include "table/files/other_formats.h"
#include "table/write/marker_rule.h"

namespace lochan {
namespace {

// With more directories than this, one recursive listing takes fewer requests than listing each.
constexpr std::size_t kMostToDescend = 256;
// With fewer directories than this, descend another level, so that their files can be listed in parallel.
constexpr std::size_t kFewestToListFlat = 8;
constexpr std::size_t kMostProbes = 8;
constexpr std::size_t kMostNames = 100'000;

// Sorts listed files into partitions. It refuses what would make the table's rows doubtful, and warns once
// about the other files that it leaves out.
class FileSorter {
 public:
  explicit FileSorter(const DirectoryTable& table) : table_(table) {}

  void Add(PartitionDirectory& directory, FileInfo file) {
    const std::string_view relative = std::string_view(file.path).substr(directory.path.size() + 1);
    RefuseOtherFormatAt(directory.path, file.path);
    RefuseUnderscoreKey(directory.path, relative, table_.schema().partition_keys);
    if (relative == kSummaryName) directory.summary = file;
    if (relative == kMarkerName) directory.marked_millis = file.modified_millis;
    const FileRole role = RoleOf(relative, file.size, table_.format()->name());
    if (role == FileRole::kForeign) foreign_.push_back(file.path);
    if (role == FileRole::kData) directory.files.push_back(std::move(file));
  }

  // A file in the table's location that is in no partition. It is somewhere below `parent`.
  void AddStray(std::string_view parent, const FileInfo& file) {
    RefuseOtherFormatAt(table_.location(), file.path);
    const std::string_view format = table_.format()->name();
    const FileRole role = RoleOf(std::string_view(file.path).substr(parent.size() + 1), file.size, format);
    RefuseUnderscoreKey(parent, std::string_view(file.path).substr(parent.size() + 1),
                        table_.schema().partition_keys);
    if (role == FileRole::kHidden) return;
    // If the catalog manages the partitions, only what it names is the table's.
    const bool is_data =
        role == FileRole::kData && table_.registry() == nullptr &&
        IsNamedAsData(FileNameOf(file.path), format, table_.options().Text(option::kDataSuffixes));
    if (is_data) {
      misplaced_.push_back(file.path);
    } else {
      stray_.push_back(file.path);
    }
  }

  void AddStrayDirectory(std::string_view parent, const std::string& path) {
    if (IsHiddenName(FileNameOf(path)) && !IsSignificantHiddenName(FileNameOf(path))) return;
    for (const FileInfo& file :
         ListAll(*table_.storage(), {.prefix = path + "/", .recursive = true, .skip_hidden = true}).files)
      AddStray(parent, file);
  }

  void Finish() const {
    if (!misplaced_.empty()) {
      Fail(ErrorCode::kCorrupt,
           "{} has data files outside the directories of its partition keys ({}): {}. Move them into a "
           "partition, or put '_' before their names to hide them.",
           table_.name(), Join(FieldNames(table_.names().keys()), ", "), JoinSome(misplaced_, 3));
    }
    if (!foreign_.empty()) {
      table_.context().Warn(Format("{} skips files that are empty or not {}: {}", table_.name(),
                                   table_.format()->name(), JoinSome(foreign_, 3)));
    }
    if (!stray_.empty()) {
      table_.context().Warn(Format("{} skips paths that do not follow its partition keys ({}): {}",
                                   table_.name(), Join(FieldNames(table_.names().keys()), ", "),
                                   JoinSome(stray_, 3)));
    }
  }

 private:
  const DirectoryTable& table_;
  std::vector<std::string> foreign_;
  std::vector<std::string> stray_;
  std::vector<std::string> misplaced_;
};

std::size_t WidthOr(std::size_t width, const DirectoryTable& table) {
  return width > 0 ? width : table.Width(option::kListParallelism);
}

std::vector<std::vector<FileInfo>> ListPartitionTrees(const DirectoryTable& table,
                                                      const std::vector<std::string>& paths,
                                                      std::size_t width) {
  // A table without partitions has lochan's own files below it, of which a long history has thousands. On an
  // object store only a listing of one level passes over them.
  if (paths == std::vector{table.location()} && !AbilitiesOf(table.location()).has_directories) {
    ListPage top = ListAll(*table.storage(), {.prefix = table.location() + "/"});
    std::erase(top.directories, table.location() + "/_lochan");
    for (std::vector<FileInfo>& tree : ListTrees(*table.storage(), top.directories, table.context(), width))
      std::ranges::move(tree, std::back_inserter(top.files));
    std::ranges::sort(top.files, {}, &FileInfo::path);
    return {std::move(top.files)};
  }
  const bool has_markers = table.options().Flag(option::kEndInputToDone);
  return ListTrees(*table.storage(), paths, table.context(), width, has_markers ? 2 : 1);
}

void SortByValue(std::vector<PartitionDirectory>& directories) {
  std::ranges::stable_sort(directories, PartitionLess(), &PartitionDirectory::values);
}

// Descends one level for each key while that is cheap, then lists whole trees.
class Discovery {
 public:
  Discovery(const DirectoryTable& table, const PartitionSelector& selector, std::size_t width)
      : table_(table),
        selector_(selector),
        lists_by_prefix_(!AbilitiesOf(table.location()).has_directories),
        width_(WidthOr(width, table)),
        sorter_(table) {}

  std::vector<PartitionDirectory> Locate() && {
    sorts_files_ = false;
    std::vector<Node> nodes = {{.path = table_.location(), .exists = true}};
    for (std::size_t level = 0; level < table_.names().depth(); ++level) nodes = Descend(nodes);
    for (Node& node : nodes) Found(std::move(node));
    SortByValue(found_);
    return std::move(found_);
  }

  std::vector<PartitionDirectory> Run() && {
    std::vector<Node> nodes;
    if (selector_.may_contain({})) nodes.push_back({.path = table_.location(), .exists = true});
    for (std::size_t level = 0; level < table_.names().depth(); ++level) {
      const bool worth_it =
          nodes.size() < kFewestToListFlat || (level < selector_.depth && nodes.size() <= kMostToDescend);
      if (lists_by_prefix_ && !worth_it) break;
      nodes = Descend(nodes);
    }
    std::vector<std::string> paths;
    paths.reserve(nodes.size());
    for (const Node& node : nodes) paths.push_back(node.path);
    std::vector<std::vector<FileInfo>> trees = ListPartitionTrees(table_, paths, width_);
    for (std::size_t i = 0; i < nodes.size(); ++i) Collect(nodes[i], std::move(trees[i]));
    sorter_.Finish();
    SortByValue(found_);
    return std::move(found_);
  }

 private:
  struct Node {
    Partition values;
    std::string path;
    bool exists = false;  ///< False for a path that is only a guess so far.
  };

  struct Probe {
    const Node* parent;
    std::string name_start;
    ListPage page;
  };

  // Sets `child` if `name` is the directory of a selected partition. Returns false if `name` is not a
  // partition's directory at all.
  bool Enter(const Node& node, std::string_view name, std::optional<Node>& child) const {
    std::optional<Value> value;
    try {
      value = table_.names().ParseSegment(node.values.size(), name);
    } catch (const Error& error) {
      Fail(error.code(), "Cannot list {}: in {}, {}", table_.name(), node.path, error.what());
    }
    if (!value) return false;
    child = Node{node.values, JoinPath(node.path, name), true};
    child->values.push_back(std::move(*value));
    if (!selector_.may_contain(child->values)) child.reset();
    return true;
  }

  // Returns the name prefixes to list below `node`; "" lists everything. Where the next key's values are
  // known, only their spellings are looked for, and exact names go straight into `children`.
  std::set<std::string> PlanProbes(const Node& node, std::map<std::string, Node>& children) const {
    const std::optional<std::vector<Value>> candidates =
        lists_by_prefix_ ? selector_.candidates(node.values) : std::nullopt;
    if (!candidates) return {""};
    std::set<std::string> starts;
    std::vector<Node> guesses;
    for (const Value& value : *candidates) {
      Partition values = node.values;
      values.push_back(value);
      if (!selector_.may_contain(values)) continue;
      const PartitionNames::Spellings spellings = table_.names().SpellingsOf(node.values.size(), value);
      for (const std::string& name : spellings.exact) guesses.push_back({values, JoinPath(node.path, name)});
      starts.insert(spellings.prefixes.begin(), spellings.prefixes.end());
    }
    if (starts.size() > kMostProbes || starts.contains("")) return {""};
    for (Node& guess : guesses) children.emplace(guess.path, std::move(guess));
    return starts;
  }

  std::vector<Node> Descend(const std::vector<Node>& nodes) {
    std::map<std::string, Node> children;
    std::vector<Probe> probes;
    for (const Node& node : nodes) {
      for (const std::string& start : PlanProbes(node, children)) probes.push_back({&node, start});
    }
    ForEach(table_.context(), width_, probes.size(), [&](std::size_t i) {
      probes[i].page =
          ListAll(*table_.storage(), {.prefix = probes[i].parent->path + "/" + probes[i].name_start});
    });
    for (Probe& probe : probes) {
      for (std::string& path : probe.page.directories) {
        std::optional<Node> child;
        if (!Enter(*probe.parent, FileNameOf(path), child) && sorts_files_)
          sorter_.AddStrayDirectory(probe.parent->path, path);
        if (child) children[path] = std::move(*child);
      }
      for (const FileInfo& file : probe.page.files) sorter_.AddStray(probe.parent->path, file);
    }
    std::vector<Node> result;
    result.reserve(children.size());
    for (auto& [path, child] : children) result.push_back(std::move(child));
    return result;
  }

  void Found(Node node) {
    const std::string_view relative =
        std::string_view(node.path).substr(std::min(node.path.size(), table_.location().size() + 1));
    std::string name = table_.names().NameOfPath(relative);
    found_.push_back({std::move(node.values), std::move(name), std::move(node.path)});
  }

  // Follows a file's path from `root` down to its partition.
  std::optional<Node> PartitionOf(const Node& root, const FileInfo& file) {
    const std::string& path = file.path;
    std::optional<Node> node = root;
    while (node && node->values.size() < table_.names().depth()) {
      const Node parent = std::move(*node);
      node.reset();
      const std::size_t start = parent.path.size() + 1;
      const std::size_t slash = path.find('/', start);
      if (slash == std::string::npos || slash == start ||
          !Enter(parent, std::string_view(path).substr(start, slash - start), node)) {
        sorter_.AddStray(parent.path, file);
      }
    }
    return node;
  }

  // A directory's files are next to each other in a sorted listing.
  void Collect(const Node& root, std::vector<FileInfo> files) {
    bool current = root.exists && root.values.size() == table_.names().depth();
    if (current) Found(root);
    for (FileInfo& file : files) {
      if (!current || !IsWithin(file.path, found_.back().path)) {
        std::optional<Node> partition = PartitionOf(root, file);
        current = partition.has_value();
        if (!partition) continue;
        Found(std::move(*partition));
      }
      sorter_.Add(found_.back(), std::move(file));
    }
  }

  const DirectoryTable& table_;
  const PartitionSelector& selector_;
  const bool lists_by_prefix_;
  const std::size_t width_;
  FileSorter sorter_;
  std::vector<PartitionDirectory> found_;
  bool sorts_files_ = true;
};

// The exact names and name prefixes that the selected partitions can have. Nothing if listing them all is as
// cheap.
std::optional<PartitionNames::Spellings> NamesToFind(const PartitionNames& names,
                                                     const PartitionSelector& selector) {
  std::vector<std::pair<Partition, std::string>> nodes;  // Each with its path, and a slash.
  if (selector.may_contain({})) nodes.emplace_back();
  std::set<std::string> prefixes;
  for (std::size_t level = 0; level < names.depth(); ++level) {
    for (const auto& [values, path] : std::exchange(nodes, {})) {
      const std::optional<std::vector<Value>> candidates = selector.candidates(values);
      if (!candidates) prefixes.insert(path);
      for (const Value& value : candidates.value_or(std::vector<Value>())) {
        Partition child = values;
        child.push_back(value);
        if (!selector.may_contain(child)) continue;
        const PartitionNames::Spellings spellings = names.SpellingsOf(level, value);
        for (const std::string& name : spellings.exact) nodes.emplace_back(child, path + name + "/");
        for (const std::string& start : spellings.prefixes) prefixes.insert(path + start);
      }
      if (prefixes.size() > kMostProbes || prefixes.contains("") || nodes.size() > kMostNames)
        return std::nullopt;
    }
  }
  PartitionNames::Spellings found;
  for (const auto& [values, path] : nodes)
    found.exact.push_back(names.NameOfPath(path.substr(0, path.size() - 1)));
  for (const std::string& path : prefixes) found.prefixes.push_back(names.NameOfPath(path));
  return found;
}

}  // namespace

PartitionStatistics PartitionDirectory::Measure() const {
  PartitionStatistics total{0, 0, 0};
  for (const FileInfo& file : files) total.Add({std::nullopt, file.size, 1, file.modified_millis});
  return total;
}

std::optional<std::int64_t> PartitionDirectory::CountedRows() const {
  const PartitionStatistics listed = Measure();
  const bool fits = registered && registered->file_count == listed.file_count &&
                    registered->file_size_in_bytes == listed.file_size_in_bytes;
  return fits ? registered->record_count : std::nullopt;
}

std::vector<PartitionDirectory> DiscoverPartitions(const DirectoryTable& table,
                                                   const PartitionSelector& selector, std::size_t width) {
  return Discovery(table, selector, width).Run();
}

std::vector<PartitionDirectory> LocatePartitions(const DirectoryTable& table,
                                                 const PartitionSelector& selector) {
  return Discovery(table, selector, 0).Locate();
}

std::vector<PartitionDirectory> RegisteredPartitions(const DirectoryTable& table,
                                                     const PartitionSelector& selector) {
  std::vector<PartitionDirectory> directories;
  if (table.registry() == nullptr || table.services().create) return directories;
  const std::optional<PartitionNames::Spellings> names = NamesToFind(table.names(), selector);
  std::vector<RegisteredPartition> entries =
      names ? table.registry()->Find(*names) : table.registry()->List();
  std::ranges::sort(entries, {}, &RegisteredPartition::name);
  entries.erase(std::ranges::unique(entries, {}, &RegisteredPartition::name).begin(), entries.end());
  for (RegisteredPartition& entry : entries) {
    Partition values = table.names().ParseName(entry.name);
    if (!selector.may_contain(values)) continue;
    const bool custom = !entry.location.empty();
    std::string path =
        custom ? entry.location : JoinPath(table.location(), table.names().PathOfName(entry.name));
    directories.push_back(
        {std::move(values), std::move(entry.name), std::move(path), custom, entry.statistics});
  }
  SortByValue(directories);
  return directories;
}

std::vector<PartitionDirectory> FindPartitions(const DirectoryTable& table,
                                               const PartitionSelector& selector) {
  return table.registry() != nullptr ? RegisteredPartitions(table, selector)
                                     : DiscoverPartitions(table, selector);
}

void ListFiles(const DirectoryTable& table, std::vector<PartitionDirectory>& directories, std::size_t width) {
  std::vector<std::string> paths;
  paths.reserve(directories.size());
  for (const PartitionDirectory& directory : directories) paths.push_back(directory.path);
  std::vector<std::vector<FileInfo>> trees = ListPartitionTrees(table, paths, WidthOr(width, table));
  FileSorter sorter(table);
  for (std::size_t i = 0; i < directories.size(); ++i) {
    for (FileInfo& file : trees[i]) sorter.Add(directories[i], std::move(file));
  }
  sorter.Finish();
}

std::vector<PartitionDirectory> ListPartitions(const DirectoryTable& table, const PartitionSelector& selector,
                                               std::size_t width) {
  if (table.registry() == nullptr) return DiscoverPartitions(table, selector, width);
  std::vector<PartitionDirectory> directories = RegisteredPartitions(table, selector);
  ListFiles(table, directories, width);
  return directories;
}

std::vector<RegisteredPartition> AsRegistered(const std::vector<PartitionDirectory>& directories) {
  std::vector<RegisteredPartition> partitions;
  partitions.reserve(directories.size());
  for (const PartitionDirectory& directory : directories) {
    partitions.push_back(
        {directory.name, directory.custom_location ? directory.path : "", directory.Measure()});
  }
  return partitions;
}

PartitionDirectory NewPartitionDirectory(const DirectoryTable& table, const Partition& values) {
  const std::string path = table.names().Path(values);
  return {values, table.names().NameOfPath(path), JoinPath(table.location(), path)};
}

}  // namespace lochan
