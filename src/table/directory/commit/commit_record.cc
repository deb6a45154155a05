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

constexpr auto kKeepingNames = std::to_array<std::string_view>({"none", "until-closed", "history"});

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
  for (const std::optional<std::int64_t>& rows : change.new_rows) node["new_rows"].push_back(OrNull(rows));
  if (change.rows_removed) node["rows_removed"] = *change.rows_removed;
  for (const auto& [key, set] : {std::pair("create", change.creates),
                                 {"unmark", change.unmarks},
                                 {"mark", change.marks},
                                 {"register", change.registers}}) {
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
  for (const json& rows : node.value("new_rows", json::array()))
    change.new_rows.push_back(OptionalNumber(rows));
  change.rows_removed = OptionalNumber(node.value("rows_removed", json()));
  change.registers = node.value("register", false);
  change.creates = node.value("create", false);
  change.unmarks = node.value("unmark", false);
  change.marks = node.value("mark", false);
  change.old_marker_millis = OptionalNumber(node.value("old_marker_millis", json()));
  if (const json s = node.value("statistics", json()); !s.is_null())
    change.statistics = {OptionalNumber(s.at(0)), OptionalNumber(s.at(1)), OptionalNumber(s.at(2)),
                         OptionalNumber(s.at(3))};
  return change;
}

CommitRecord HeadFrom(const json& head) {
  if (const int version = head.at("version"); version > CommitRecord::kVersion) {
    Fail(ErrorCode::kUnsupported, "it has format version {}, and this lochan reads up to {}. Upgrade lochan.",
         version, CommitRecord::kVersion);
  }
  CommitRecord record{head.at("job"), head.at("staged_by"), UnescapeName(head.at("commit_id")),
                      head.value("fingerprint", ""), head.value("creates", "")};
  if (!IsJobId(record.job) || !IsJobId(record.staged_by)) Fail(ErrorCode::kCorrupt, "it names no job");
  for (const auto& [number, names] : head.at("covers").items()) {
    for (const json& name : names)
      record.covers[ParseNumber<std::int64_t>(number).value_or(0)].push_back(UnescapeName(name));
  }

  record.version = head.at("version");
  record.table_id = head.value("table", "");
  record.time_millis = head.value("time_millis", std::int64_t{0});
  record.operation = head.value("operation", "");
  record.user = UnescapeName(head.value("user", json("")));
  record.rows_added = OptionalNumber(head.value("rows_added", json()));
  record.rows_removed = OptionalNumber(head.value("rows_removed", json()));
  record.keeps_rows = head.value("keeps_rows", false);
  if (head.contains("schema_after"))
    record.redefinition = {TableSchema::FromJson(head.at("schema_before")),
                           TableSchema::FromJson(head.at("schema_after"))};
  const auto* const keeping = std::ranges::find(kKeepingNames, head.value("kept", "none"));
  if (keeping == kKeepingNames.end()) Fail(ErrorCode::kCorrupt, "it is damaged");
  record.keeping = static_cast<CommitRecord::Keeping>(keeping - kKeepingNames.begin());
  record.keeps_as_versions = head.value("versioned", false);
  return record;
}

}  // namespace

// A file without a time was never listed: it is a stuck commit's, which may be published late.
std::vector<const FileInfo*> DirectoryChange::RemovedDataFiles() const {
  std::vector<const FileInfo*> files;
  for (const FileInfo& file : old_files) {
    if (file.modified_millis != 0 &&
        !GoesWithData(std::string_view(file.path).substr(std::min(file.path.size(), path.size() + 1))))
      files.push_back(&file);
  }
  return files;
}

CommitRecord CommitRecord::ForStatement(const DirectoryTable& table) {
  const CommitNote& note = table.services().note;
  return {.commit_id = table.commit_id(),
          .fingerprint = table.Fingerprint(),
          .operation = note.operation.empty() ? "WRITE" : note.operation,
          .user = note.user};
}

DirectoryChange DirectoryChange::Of(const PartitionDirectory& directory, Data data) {
  return {directory.values, directory.name, directory.path, directory.custom_location, data};
}

bool CommitRecord::only_adds() const {
  return covers.empty() && creates.empty() && std::ranges::all_of(changes, [](const DirectoryChange& change) {
           return change.data <= DirectoryChange::Data::kAdded && !change.registers;
         });
}

bool CommitRecord::rewrites() const {
  return std::ranges::contains(changes, DirectoryChange::Data::kRewritten, &DirectoryChange::data);
}

// A header line, then one line for each change, so that only one change is held as JSON at a time.
std::string CommitRecord::Serialize() const {
  json head = {{"version", kVersion},        {"table", table_id},
               {"time_millis", time_millis}, {"job", job},
               {"staged_by", staged_by},     {"commit_id", EscapeName(commit_id)},
               {"changes", changes.size()},  {"covers", json::object()}};
  if (!fingerprint.empty()) head["fingerprint"] = fingerprint;
  if (!creates.empty()) head["creates"] = creates;
  if (!operation.empty()) head.update({{"operation", operation}, {"user", EscapeName(user)}});
  if (rows_added) head["rows_added"] = *rows_added;
  if (rows_removed) head["rows_removed"] = *rows_removed;
  if (keeps_rows) head["keeps_rows"] = true;
  if (redefinition)
    head.update(
        {{"schema_before", redefinition->before.ToJson()}, {"schema_after", redefinition->after.ToJson()}});
  if (keeping != Keeping::kNotAtAll) head["kept"] = kKeepingNames[static_cast<int>(keeping)];
  if (keeps_as_versions) head["versioned"] = true;
  for (const auto& [number, names] : covers) {
    for (const std::string& name : names) head["covers"][std::to_string(number)].push_back(EscapeName(name));
  }
  std::string text = head.dump() + "\n";
  for (const DirectoryChange& change : changes) text += ToJson(change).dump() + "\n";
  return text;
}

CommitRecord CommitRecord::ParseHead(std::string_view text) {
  try {
    return HeadFrom(ParseJson(text.substr(0, text.find('\n'))));
  } catch (const json::exception&) {
    Fail(ErrorCode::kCorrupt, "it is damaged");
  }
}

CommitRecord CommitRecord::Parse(std::string_view text, const DirectoryTable& table) {
  try {
    const std::vector<std::string_view> lines = Split(text, '\n');
    const json head = ParseJson(lines[0]);
    CommitRecord record = HeadFrom(head);
    if (head.at("changes") != lines.size() - 2 || !lines.back().empty())
      Fail(ErrorCode::kCorrupt, "it is cut short");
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
    // Dropping or registering a partition at a custom location changes only the catalog.
    const bool changes_files = !change.old_files.empty() || !change.new_files.empty() || change.unmarks ||
                               change.marks || change.creates || change.old_marker_millis;
    if (!change.custom_location ||
        ((change.data == DirectoryChange::Data::kDropped || change.registers) && !changes_files))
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
