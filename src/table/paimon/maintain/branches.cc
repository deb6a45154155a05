#include "table/paimon/maintain/branches.h"

#include <algorithm>
#include <ranges>

#include "base/encoding/json.h"
#include "base/errors.h"
#include "base/text.h"
#include "options/history_options.h"
#include "options/paimon_options.h"
#include "schema/constraints.h"
#include "storage/bulk.h"
#include "storage/stores.h"
#include "table/paimon/alter.h"
#include "table/paimon/features.h"
#include "table/paimon/maintain/expire.h"
#include "table/paimon/maintain/tags.h"
#include "table/paimon/type_changes.h"
#include "table/paimon/write/conflicts.h"
#include "table/snapshot/time_travel.h"

namespace lochan::paimon {
namespace {

std::vector<std::string> FilesOfBranch(const PaimonTable& table, const History& branch) {
  std::vector<std::string> paths;
  for (FileInfo& file :
       ListAll(*table.storage(), {.prefix = branch.directory() + "/", .recursive = true}).files)
    paths.push_back(std::move(file.path));
  return paths;
}

[[noreturn]] void FailBranchExists(const PaimonTable& table, const std::string& name) {
  Fail(ErrorCode::kAlreadyExists, "{} has the branch {} already. Delete it first, or choose another name.",
       table.name(), Excerpt(name));
}

std::vector<Snapshot> SnapshotsAndTagsOf(const History& branch) {
  std::vector<Snapshot> snapshots = branch.Snapshots();
  for (const Snapshot& tagged : branch.Tags() | std::views::values) snapshots.push_back(tagged);
  return snapshots;
}

// The newest of the table's snapshots and tags that the branch has too.
std::optional<Snapshot> CommonSnapshot(const History& main, const History& branch) {
  const std::vector<Snapshot> own = SnapshotsAndTagsOf(branch);
  const std::map<std::string, Snapshot> tags = main.Tags();
  std::optional<Snapshot> common;
  for (const Snapshot& snapshot : own) {
    const auto is_same = [&](const Snapshot& other) { return other.delta.name == snapshot.delta.name; };
    if ((!common || snapshot.id > common->id) && (std::ranges::any_of(tags | std::views::values, is_same) ||
                                                  is_same(main.Find(snapshot.id).value_or(Snapshot()))))
      common = snapshot;
  }
  return common;
}

// Whether the table's rows have changed since `common`, or since it last took those of one of the branch's
// snapshots.
bool HasMovedOn(const History& main, const std::optional<Snapshot>& common, const History& branch) {
  for (std::int64_t id = main.Latest().value_or(Snapshot()).id; id > (common ? common->id : 0); --id) {
    const std::optional<Snapshot> snapshot = main.Find(id);
    if (!snapshot) return true;
    if (snapshot->commit_kind == Snapshot::kCompact) continue;
    return std::ranges::none_of(
        branch.Snapshots(), [&](const Snapshot& own) { return own.delta.name == snapshot->note.adopted; });
  }
  return false;
}

// At any depth. The parts of arrays and maps have no ids, but cannot be renamed.
const Field* FindDropped(const std::vector<Field>& before, const std::vector<Field>& after) {
  for (const Field& field : before) {
    const auto same = std::ranges::find_if(after, [&](const Field& other) {
      return field.id < 0 ? other.name == field.name : other.id == field.id;
    });
    if (same == after.end()) return &field;
    if (const Field* inner = FindDropped(field.type.children, same->type.children)) return inner;
  }
  return nullptr;
}

// RESTORE brings back rows, but neither columns nor options.
void CheckKeepsDefinition(const PaimonTable& table, const PaimonTable& branch) {
  const std::int64_t own = table.stored_schema().id;
  if (own >= branch.stored_schema().id) return;
  const auto refuse = [&](const std::string& what) {
    Fail(ErrorCode::kConflict,
         "{} would lose {}, which its branch {} lacks. Add force => true to accept that.", table.name(), what,
         branch.history().branch());
  };
  if (const Field* dropped = FindDropped(table.schema().fields, branch.schema().fields))
    refuse(Format("the column '{}'", dropped->name));
  if (table.schema().options.values() != branch.history().Schema(own).schema.options.values() &&
      table.schema().options.values() != branch.schema().options.values())
    refuse("a change of its options");
}

// A data file names its schema by a number, which must mean the same in both branches.
void AdoptSchemas(const PaimonTable& table, const PaimonTable& branch) {
  const std::int64_t own = table.stored_schema().id;
  const auto refuse = [&](std::string_view why) {
    Fail(ErrorCode::kUnsupported,
         "{0} cannot take the files of its branch {1}: {2}. Copy the rows with INSERT OVERWRITE {0} FROM "
         "{0} VERSION AS OF '{1}'.",
         table.name(), branch.history().branch(), why);
  };
  for (std::int64_t id = 0; id <= std::min(own, branch.stored_schema().id); ++id) {
    if (table.history().Schema(id).schema.ToJson()["fields"] !=
        branch.history().Schema(id).schema.ToJson()["fields"])
      refuse("both have been altered since it started");
  }
  if (!FindLayoutChange(table.schema(), branch.schema()).empty() ||
      table.schema().primary_keys != branch.schema().primary_keys ||
      table.schema().options.Number(option::kColumnsVersion) !=
          branch.schema().options.Number(option::kColumnsVersion) ||
      ConstraintsOf(table.schema()) != ConstraintsOf(branch.schema()) ||
      HasNarrowedColumn(table.schema(), branch.schema()) ||
      (own > branch.stored_schema().id && HasNarrowedColumn(branch.schema(), table.schema())))
    refuse("they differ in their keys, their layout, their constraints or a column's type");
  if (own >= branch.stored_schema().id || table.services().dry_run) return;
  for (std::int64_t id = own + 1; id <= branch.stored_schema().id; ++id) {
    if (!table.storage()->Create(table.history().SchemaPath(id), branch.history().Schema(id).text))
      table.FailOutdated("altered");
  }
}

}  // namespace

void CheckNewBranch(const PaimonTable& table, const std::string& name) {
  if (name == "main" || Trim(name).empty() || std::ranges::all_of(name, IsDigit) || name.contains('$') ||
      name.contains('.'))
    Fail(ErrorCode::kInvalidArgument,
         "A branch cannot be named {}. Choose a name other than main or a number, without '$' or '.'.",
         Excerpt(name));
  if (!FilesOfBranch(table, *table.history().OfBranch(name)).empty()) FailBranchExists(table, name);
}

// The schemas come last, since they make the branch exist.
void CreateBranch(const PaimonTable& table, const std::string& name, const std::optional<Snapshot>& start) {
  CheckNewBranch(table, name);
  if (!start && table.schema().options.Number(option::kColumnsVersion) > 1) {
    Fail(ErrorCode::kUnsupported,
         "A CREATE OR REPLACE has given {0} its columns, so a branch must start from a snapshot. Use ALTER "
         "TABLE {0} CREATE BRANCH, and TRUNCATE that.",
         table.name());
  }
  const std::shared_ptr<const History> branch = table.history().OfBranch(name);
  const auto create = [&](const std::string& path, std::string_view text) {
    if (!table.storage()->Create(path, text)) FailBranchExists(table, name);
  };
  if (start) {
    const std::string tag = Format("{}{}", kStartOfBranch, name);
    if (table.history().FindTag(tag))
      DeleteTag(table, tag);  // Another engine has deleted a branch of this name.
    CreateTag(table, tag, *start);
    create(branch->TagPath(tag), SnapshotTextOf(*start));
    create(branch->SnapshotPath(start->id), SnapshotTextOf(*start));
    branch->HintEarliest(start->id);
    branch->HintLatest(start->id);
  }
  // From the latest snapshot, the branch also gets the columns that have changed since.
  const bool is_past = start && start->id != table.Current().value().id;
  for (std::int64_t id = is_past ? start->schema_id : table.stored_schema().id; id >= 0; --id)
    create(branch->SchemaPath(id), table.history().Schema(id).text);
}

void CheckCanDeleteBranch(const PaimonTable& table, const std::string& name) {
  const std::shared_ptr<const History> branch = table.history().OfBranch(name);
  if (branch->branch().empty())
    Fail(ErrorCode::kInvalidArgument, "The main branch cannot be deleted. Use DROP TABLE.");
  if (FilesOfBranch(table, *branch).empty())
    FailNoSuchRef(table.name(), "branch", name, table.history().Branches());
  if (table.schema().options.Text(option::kFallbackBranch) == name)
    Fail(ErrorCode::kInvalidArgument, "{} reads from the branch {}. Unset '{}' first.", table.name(),
         Excerpt(name), option::kFallbackBranch.key);
}

// The schemas go first, from the newest, which stops the branch's writers.
void DeleteBranch(const PaimonTable& table, const std::string& name) {
  CheckCanDeleteBranch(table, name);
  const History branch(table.storage(), table.location(), name, table.context());
  const std::vector<Snapshot> snapshots = SnapshotsAndTagsOf(branch);
  for (const std::int64_t id : branch.SchemaIds() | std::views::reverse)
    table.storage()->Delete(branch.SchemaPath(id));
  DeleteFiles(*table.storage(), FilesOfBranch(table, branch), table.context(),
              RequestWidth(table.location()));
  table.storage()->RemoveDirectory(branch.directory(), Storage::Removal::kIfWithoutFiles);
  // A fast-forward that has found the branch must either have landed, or look again.
  if (ListJobs(table).size() > 1) Committer(table).Fence();
  DeleteFilesOfBranch(table, snapshots);
  if (const std::string tag = Format("{}{}", kStartOfBranch, name); table.history().FindTag(tag))
    DeleteTag(table, tag);
}

Committed FastForward(const PaimonTable& table, const std::string& name, bool force) {
  const std::shared_ptr<const PaimonTable> branch = table.OfBranch(name);
  const std::optional<Snapshot> target = branch->Current();
  if (!target || branch->history().branch().empty())
    Fail(ErrorCode::kInvalidArgument,
         "{} is the main branch, or has no snapshot. Name a branch that has been written.", Excerpt(name));
  CheckWritable(branch->stored_schema(), branch->name());
  const std::optional<Snapshot> common = CommonSnapshot(table.history(), branch->history());
  const auto check = [&] {
    CheckIsSameTable(*branch);
    if (force || !HasMovedOn(table.history(), common, branch->history())) return;
    Fail(ErrorCode::kConflict,
         "{} has changes that its branch {} lacks, and would lose them. Add force => true to replace them "
         "all the same.",
         table.name(), Excerpt(name));
  };
  check();
  if (!force) CheckKeepsDefinition(table, *branch);
  AdoptSchemas(table, *branch);
  if (table.services().dry_run) return {};
  return AdoptSnapshot(*table.OfBranch(""), *target, {common, check});
}

}  // namespace lochan::paimon
