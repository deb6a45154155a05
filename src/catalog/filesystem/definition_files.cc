#include "catalog/filesystem/definition_files.h"

#include <arrow/buffer.h>
#include <algorithm>
#include <future>

#include "base/encoding/json.h"
#include "base/format.h"
#include "base/tasks/task_window.h"
#include "base/text.h"
#include "catalog/stored_definition.h"
#include "storage/bulk.h"
#include "storage/stores.h"
#include "table/writable_table.h"
#include "table/write/write_steps.h"

namespace lochan {
namespace {

using nlohmann::json;

constexpr std::string_view kFirstSuffix = ".json";
constexpr std::string_view kLaterSuffix = ".versions";
// A version's file is named by this value minus its number, so that a listing starts with the newest.
constexpr std::int64_t kCountdown = 9'999'999'999;
// Replaces the text of version 0 once later versions exist. Older releases read only version 0, and would
// otherwise use an outdated definition.
constexpr std::string_view kSuperseded = R"({"version": 2})";
constexpr const char* kRenaming = "renaming_to";

std::optional<std::int64_t> NumberOf(const FileInfo& version) {
  const std::string_view name = FileNameOf(version.path);
  if (!name.ends_with(kFirstSuffix)) return std::nullopt;
  return ParseNumber<std::int64_t>(name.substr(0, name.size() - kFirstSuffix.size()))
      .transform([](std::int64_t left) { return kCountdown - left; });
}

}  // namespace

std::string DefinitionFiles::StemOf(const TableName& name) const {
  return JoinPath(warehouse_, Format("_lochan/tables/{}/{}", Lower(name.database), name.table));
}

std::string DefinitionFiles::PathOf(const TableName& name, std::int64_t number) const {
  return number == 0 ? StemOf(name).append(kFirstSuffix)
                     : Format("{}{}/{}{}", StemOf(name), kLaterSuffix, kCountdown - number, kFirstSuffix);
}

// Caches the last file read, because a commit looks its table up again and usually finds the same file.
std::string DefinitionFiles::TextOf(const FileInfo& version) {
  std::unique_lock lock(mutex_);
  if (!version.etag.empty() && last_read_.first.etag == version.etag && last_read_.first.path == version.path)
    return last_read_.second;
  lock.unlock();
  std::string text = version.size == 0 ? "" : storage_->Read(version, 0, version.size)->ToString();
  lock.lock();
  last_read_ = {version, text};
  return text;
}

// The state of a name whose newest version has `number` and `text`.
DefinitionFiles::State DefinitionFiles::Interpret(const TableName& name, std::int64_t number,
                                                  const std::string& text) const {
  State state{number + 1};
  if (number > 0 && text.empty()) return state;
  const TableName stored{Lower(name.database), name.table};
  state.table = ParseTable(text, stored, warehouse_);

  // This version may announce a rename. The rename is pending until its target file exists, and has happened
  // if that file holds the same table.
  const json target = ParseJson(text).value(kRenaming, json());
  if (target.is_null()) return state;
  state.pending = PathOf({target.at("database"), target.at("table")}, target.at("number"));
  if (const std::optional<std::string> there = storage_->ReadAll(state.pending)) {
    state.pending.clear();
    if (!there->empty() && ParseTable(*there, stored, warehouse_).id == state.table->id) state.table.reset();
  }
  return state;
}

DefinitionFiles::State DefinitionFiles::Read(const TableName& name) {
  const auto find_newest = [&]() -> std::optional<FileInfo> {
    ListRequest request{.prefix = Format("{}{}/", StemOf(name), kLaterSuffix)};
    do {
      ListPage page = storage_->List(request);
      const auto newest =
          std::ranges::find_if(page.files, [](const FileInfo& file) { return NumberOf(file).has_value(); });
      if (newest != page.files.end()) return std::move(*newest);
      request.page = page.next_page;
    } while (!request.page.empty());
    return std::nullopt;
  };

  // Version 0 is read while the later versions are listed. If it proves superseded, a version was added after
  // the listing, so list again.
  auto listing = std::async(LaunchFor(warehouse_), find_newest);
  const std::optional<std::string> first = storage_->ReadAll(PathOf(name, 0));
  std::optional<FileInfo> newest = listing.get();
  if (!newest && first == kSuperseded) newest = find_newest();
  if (newest) return Interpret(name, NumberOf(*newest).value(), TextOf(*newest));
  if (!first) return {};
  return *first == kSuperseded ? State{1} : Interpret(name, 0, *first);
}

std::vector<std::string> DefinitionFiles::Names(const std::string& database) {
  const std::string prefix = StemOf({database, ""});
  std::map<std::string, FileInfo> newest;  // `t.versions/` comes after `t.json`.
  for (FileInfo& file : ListAll(*storage_, {.prefix = prefix, .recursive = true}).files) {
    const std::string_view relative = std::string_view(file.path).substr(prefix.size());
    const std::string name(relative.substr(0, relative.find('.')));
    const bool is_first = file.path == PathOf({database, name}, 0);
    if (IsHiddenName(name) ||
        (!is_first && (!NumberOf(file) || file.path != PathOf({database, name}, *NumberOf(file)))))
      continue;
    if (const auto [entry, is_new] = newest.emplace(name, file); !is_new && !NumberOf(entry->second))
      entry->second = file;
  }

  // Leave out the names whose newest version says that the table was dropped or renamed.
  const std::vector<std::pair<std::string, FileInfo>> all(newest.begin(), newest.end());
  std::vector<char> exists(all.size());
  ForEach(context_, 64, all.size(), [&](std::size_t i) {
    const auto& [name, file] = all[i];
    const bool is_first = file.path == PathOf({database, name}, 0);
    const bool is_free = is_first ? file.size == std::ssize(kSuperseded) : file.size == 0;
    const bool is_renamed =
        !is_first && !is_free && TextOf(file).contains(kRenaming) && !Find({database, name});
    exists[i] = is_free || is_renamed ? 0 : 1;
  });

  std::vector<std::string> names;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (exists[i] != 0) names.push_back(all[i].first);
  }
  return names;
}

bool DefinitionFiles::Append(const TableName& name, const State& state, const std::string& text) {
  CheckWritersCanBeKeptApart(*storage_, warehouse_);
  // Abort a pending rename by creating its target file, empty. If the file exists by now, `state` is
  // outdated.
  if (!state.pending.empty() && !storage_->Create(state.pending, "")) return false;
  if (!storage_->Create(PathOf(name, state.next), text)) return false;
  try {
    if (state.next == 1) storage_->Write(PathOf(name, 0), kSuperseded);
  } catch (const Error& error) {
    context_.Warn(Format("{} The change is made, but an older lochan will not see it.", error.what()));
  }
  return true;
}

bool DefinitionFiles::Create(const TableDefinition& table) {
  for (State state = Read(table.name); !state.table; state = Read(table.name)) {
    if (Append(table.name, state, SerializeTable(table, warehouse_))) return true;
  }
  return false;
}

bool DefinitionFiles::Replace(const TableDefinition& before, const TableDefinition& after) {
  const State state = Read(before.name);
  if (!state.table || SerializeTable(*state.table, warehouse_) != SerializeTable(before, warehouse_))
    return false;
  return before.name == after.name ? Append(before.name, state, SerializeTable(after, warehouse_))
                                   : Rename(state, after);
}

// The renamed table is never stored as version 0 of the new name, because version 0 is overwritten once it is
// superseded.
bool DefinitionFiles::Rename(const State& from, const TableDefinition& after) {
  const TableName& old_name = from.table->name;
  State to = Read(after.name);
  if (to.next == 0) {
    Append(after.name, to, std::string(kSuperseded));
    to = Read(after.name);
  }
  if (to.table) return false;

  // Announce the rename under the old name, then create the target file, which makes the rename visible.
  json intent = ParseJson(SerializeTable(*from.table, warehouse_));
  intent[kRenaming] = {{"database", after.name.database}, {"table", after.name.table}, {"number", to.next}};
  if (!Append(old_name, from, intent.dump(1)) ||
      !storage_->Create(PathOf(after.name, to.next), SerializeTable(after, warehouse_)))
    return false;
  try {
    storage_->Create(PathOf(old_name, from.next + 1), "");
  } catch (const Error& error) {
    context_.Warn(Format("{} The table is renamed all the same.", error.what()));
  }
  return true;
}

bool DefinitionFiles::Drop(const TableDefinition& table) {
  for (State state = Read(table.name); state.table && state.table->id == table.id; state = Read(table.name)) {
    if (Append(table.name, state, "")) return true;
  }
  return false;
}

}  // namespace lochan
