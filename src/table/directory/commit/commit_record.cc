#include "table/directory/commit/commit_record.h"

#include <algorithm>
#include <set>

#include "base/encoding/json.h"
#include "base/format.h"
#include "base/text.h"
#include "storage/local/local_storage.h"
#include "storage/stores.h"
#include "table/files/listing_rule.h"
#include "table/job/job.h"

namespace lochan {
namespace {

using nlohmann::json;

constexpr auto kDataNames =
    std::to_array<std::string_view>({"untouched", "added", "rewritten", "replaced", "dropped"});

// JSON holds only UTF-8, but a file's name can be any bytes. So `%` is always percent-encoded, and so are the
// non-ASCII bytes of a name that is not UTF-8.
std::string EscapeName(std::string_view name) {
  const bool is_text = IsUtf8(name);
  std::string text;
  for (const unsigned char byte : name) {
    if (byte == '%' || (byte >= 0x80 && !is_text)) {
      text += Format("%{:02X}", byte);
    } else {
      text.push_back(static_cast<char>(byte));
    }
  }
  return text;
}

std::string UnescapeName(const json& node) {
  const auto& text = node.get_ref<const std::string&>();
  std::string name;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '%') {
      name += text[i];
      continue;
    }
    name += DecodeHex(text.substr(i + 1, 2)).value_or(std::string(1, '\0'));
    i += 2;
  }
  return name;
}

json OrNull(const std::optional<std::int64_t>& number) { return number ? json(*number) : json(); }
std::optional<std::int64_t> OptionalNumber(const json& node) {
  return node.is_null() ? std::nullopt : std::optional(node.get<std::int64_t>());
}

// Paths are relative to the partition's directory, so a table can be moved with an open commit.
json ToJson(const DirectoryChange& change) {
  const auto relative = [&](std::string_view path) {
    return EscapeName(path.substr(std::min(path.size(), change.path.size() + 1)));
  };
  json node = {{"name", EscapeName(change.name)}, {"data", kDataNames[static_cast<int>(change.data)]}};
  if (change.custom_location) node["location"] = EscapeName(change.path);
  for (const FileInfo& file : change.old_files)
    node["old"].push_back({relative(file.path), file.size, file.modified_millis, file.etag});
  for (const StagedFile& file : change.new_files)
    node["new"].push_back({relative(file.path), file.size,
                           !AbilitiesOf(file.path).stages_in_files ? file.handle : "", file.mark,
                           file.parts});
  for (const std::string& path : change.staying) node["staying"].push_back(relative(path));
  for (const auto& [key, set] :
       {std::pair("create", change.creates), {"unmark", change.unmarks}, {"mark", change.marks}}) {
    if (set) node[key] = true;
  }
  if (change.old_marker_millis) node["old_marker_millis"] = *change.old_marker_millis;
  if (const auto& s = change.statistics) {
    node["statistics"] = {OrNull(s->record_count), OrNull(s->file_size_in_bytes), OrNull(s->file_count),
                          OrNull(s->last_update_millis)};
  }
  return node;
}

// The full path of a file that a record names. A damaged record must not touch other files, so this refuses
// all but the partition's data files. Only a drop may name others, or the directory itself if that is a link
// or a placeholder.
std::string FileIn(const DirectoryChange& change, const json& spelled, const DirectoryTable& table) {
  const std::string relative = UnescapeName(spelled);
  const bool drops = change.data == DirectoryChange::Data::kDropped;
  if (relative.contains('\0') || relative.starts_with('/') ||
      std::ranges::contains(Split(relative, '/'), "..") || change.data == DirectoryChange::Data::kUntouched ||
      (drops ? change.custom_location
             : table.has_definition() && RoleOf(relative, 1, table.format()->name()) != FileRole::kData))
    Fail(ErrorCode::kCorrupt, "it names {}, which is not a data file of its partition", Excerpt(relative));
  return relative.empty() && AbilitiesOf(change.path).stages_in_files ? change.path
                                                                      : change.path + "/" + relative;
}

DirectoryChange ChangeFrom(const json& node, const std::string& staged_by, const DirectoryTable& table) {
  DirectoryChange change{.name = UnescapeName(node.at("name")), .custom_location = node.contains("location")};
  if (table.has_definition()) change.values = table.names().ParseName(change.name);
  const auto* const data = std::ranges::find(kDataNames, node.at("data").get<std::string>());
  change.data = static_cast<DirectoryChange::Data>(data - kDataNames.begin());
  if (data == kDataNames.end() || change.name.contains('\0') ||
      (change.values.empty() && table.has_definition() &&
       (!change.name.empty() || change.data == DirectoryChange::Data::kDropped)))
    Fail(ErrorCode::kCorrupt, "its change to {} makes no sense", Excerpt(change.name));
  change.path =
      change.custom_location
          ? UnescapeName(node["location"])
          : JoinPath(table.location(), change.name.empty() ? "" : table.names().PathOfName(change.name));

  for (const json& file : node.value("old", json::array())) {
    if (change.data == DirectoryChange::Data::kAdded)
      Fail(ErrorCode::kCorrupt, "it is an append that deletes files");
    change.old_files.push_back({FileIn(change, file.at(0), table), file.at(1), file.at(2), file.at(3)});
  }
  for (const json& file : node.value("new", json::array())) {
    StagedFile& staged = change.new_files.emplace_back(FileIn(change, file.at(0), table), file.at(1),
                                                       file.at(2), file.at(3), file.at(4));
    if (!FileNameOf(staged.path).contains(MarkOfJob(staged_by)))
      Fail(ErrorCode::kCorrupt, "it would publish {}, which its job did not stage", staged.path);
    if (AbilitiesOf(staged.path).stages_in_files)
      staged.handle =
          StagedPath(staged.path, StagingDirectory(table, change.path, change.custom_location, staged_by));
  }

  for (const json& file : node.value("staying", json::array()))
    change.staying.push_back(FileIn(change, file, table));
  change.creates = node.value("create", false);
  change.unmarks = node.value("unmark", false);
  change.marks = node.value("mark", false);
  change.old_marker_millis = OptionalNumber(node.value("old_marker_millis", json()));
  if (const json s = node.value("statistics", json()); !s.is_null())
    change.statistics = {OptionalNumber(s.at(0)), OptionalNumber(s.at(1)), OptionalNumber(s.at(2)),
                         OptionalNumber(s.at(3))};
  return change;
}

}  // namespace

DirectoryChange DirectoryChange::Of(const PartitionDirectory& directory, Data data) {
  return {directory.values, directory.name, directory.path, directory.custom_location, data};
}

bool CommitRecord::only_adds() const {
  return covers.empty() && creates.empty() && std::ranges::all_of(changes, [](const DirectoryChange& change) {
           return change.data <= DirectoryChange::Data::kAdded;
         });
}

bool CommitRecord::rewrites() const {
  return std::ranges::contains(changes, DirectoryChange::Data::kRewritten, &DirectoryChange::data);
}

// A header line, then one line for each change, so that only one change is held as JSON at a time.
std::string CommitRecord::Serialize() const {
  json head = {{"version", rewrites() ? kVersion : 1},
               {"job", job},
               {"staged_by", staged_by},
               {"commit_id", EscapeName(commit_id)},
               {"changes", changes.size()},
               {"covers", json::object()}};
  if (!fingerprint.empty()) head["fingerprint"] = fingerprint;
  if (!creates.empty()) head["creates"] = creates;
  if (keeps_old_files) head["kept"] = true;
  for (const auto& [number, names] : covers) {
    for (const std::string& name : names) head["covers"][std::to_string(number)].push_back(EscapeName(name));
  }
  std::string text = head.dump() + "\n";
  for (const DirectoryChange& change : changes) text += ToJson(change).dump() + "\n";
  return text;
}

CommitRecord CommitRecord::Parse(std::string_view text, const DirectoryTable& table) {
  try {
    const std::vector<std::string_view> lines = Split(text, '\n');
    const json head = ParseJson(lines[0]);
    if (const int version = head.at("version"); version > kVersion) {
      Fail(ErrorCode::kUnsupported,
           "it has format version {}, and this lochan reads up to {}. Upgrade lochan.", version, kVersion);
    }
    CommitRecord record{head.at("job"), head.at("staged_by"), UnescapeName(head.at("commit_id")),
                        head.value("fingerprint", ""), head.value("creates", "")};
    record.keeps_old_files = head.value("kept", false);
    if (!IsJobId(record.job) || !IsJobId(record.staged_by)) Fail(ErrorCode::kCorrupt, "it names no job");
    if (head.at("changes") != lines.size() - 2 || !lines.back().empty())
      Fail(ErrorCode::kCorrupt, "it is cut short");
    for (const auto& [number, names] : head.at("covers").items()) {
      for (const json& name : names)
        record.covers[ParseNumber<std::int64_t>(number).value_or(0)].push_back(UnescapeName(name));
    }
    try {
      for (const std::string_view line : std::span(lines).subspan(1, lines.size() - 2))
        record.changes.push_back(ChangeFrom(ParseJson(line), record.staged_by, table));
    } catch (const Error&) {
      // A failed CREATE TABLE can leave its record in a directory that a table with other partition keys now
      // uses. Its changes then do not parse, and are ignored.
      if (record.creates.empty() || record.creates == table.definition().id) throw;
      record.changes.clear();
    }
    return record;
  } catch (const json::exception&) {
    Fail(ErrorCode::kCorrupt, "it is damaged");
  }
}

void CheckLocations(const CommitRecord& record, const DirectoryTable& table) {
  if (!table.has_definition()) return;
  std::optional<std::set<std::pair<std::string, std::string>>> registered;
  for (const DirectoryChange& change : record.changes) {
    // Dropping a partition at a custom location changes only the catalog, so there is nothing to check.
    if (!change.custom_location || (change.data == DirectoryChange::Data::kDropped && !change.unmarks &&
                                    !change.marks && !change.creates && !change.old_marker_millis))
      continue;
    if (!registered) {
      registered.emplace();
      for (const PartitionDirectory& directory : RegisteredPartitions(table, {}))
        registered->emplace(directory.name, directory.path);
    }
    if (!registered->contains({change.name, change.path}))
      Fail(ErrorCode::kCorrupt, "it names {}, which is not the registered location of {}", change.path,
           change.name);
  }
}

std::string StagingDirectory(const DirectoryTable& table, const std::string& directory, bool custom_location,
                             std::string_view job) {
  return StagingDirectoryIn(StagingPlaceOf(custom_location ? directory : table.location()), job);
}

std::string DescribeChanges(const DirectoryTable& table, const std::vector<DirectoryChange>& changes) {
  std::vector<std::string> names;
  PartitionSet distinct;
  for (const DirectoryChange& change : changes) {
    if (change.values.empty() && !change.name.empty()) {
      names.push_back(change.name);
    } else {
      distinct.insert(change.values);
    }
  }
  for (const Partition& values : distinct) names.push_back(table.Describe(values));
  return names.empty() ? "no partition" : JoinSome(names);
}

}  // namespace lochan
