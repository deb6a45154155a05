#include <numeric>
#include <ranges>

#include "base/errors.h"
#include "base/text.h"
#include "schema/value_text.h"
#include "table/directory/history/rewind.h"
#include "table/directory/read/read_view.h"
#include "table/packed.h"
#include "table/scan/mapped_columns.h"
#include "table/scan/planned_table.h"

namespace lochan {
namespace {

// The columns that the files of a past version have, and how they are shown. It starts at today's version,
// and goes back over one commit at a time.
class PastColumns {
 public:
  explicit PastColumns(std::shared_ptr<const DirectoryTable> table) : stored_(std::move(table)) {
    Show(stored_->schema());
  }

  void Undo(const PastCommit& commit) {
    if (!commit.record->redefinition) return;
    if (commit.outcome != CommitLog::Outcome::kPublished) FailAcrossUnfinished(*stored_, commit.number);
    const auto& [before, after] = *commit.record->redefinition;
    for (ColumnMap::Source& source : sources_) {
      const int column =
          source.column < 0 ? -1 : FindField(after.fields, stored_->schema().fields[source.column].name);
      const auto earlier = column < 0 ? before.fields.end()
                                      : std::ranges::find(before.fields, after.fields[column].id, &Field::id);
      source.column = earlier == before.fields.end() ? -1 : static_cast<int>(earlier - before.fields.begin());
    }
    TableDefinition definition = stored_->definition();
    definition.schema = before;
    stored_ = std::make_shared<const DirectoryTable>(std::move(definition), stored_->services());
    is_redefined_ = true;
    if (!commit.record->keeps_rows && ShapeOf(before) != ShapeOf(after)) {
      replaced_by_ = commit.number;
      Show(stored_->schema());
    }
  }

  const TableSchema& shown() const { return shown_; }
  /// The earliest CREATE OR REPLACE so far that changed the columns.
  std::optional<std::int64_t> replaced_by() const { return replaced_by_; }

  // `plan` is given the table that the files were written for.
  using Planner = std::function<std::unique_ptr<ScanPlan>(const DirectoryTable& stored, const ScanFilter&)>;
  std::unique_ptr<ScanPlan> Plan(const ScanFilter& filter, const Planner& plan) const {
    if (!is_redefined_) return plan(*stored_, filter);
    return ColumnMap(stored_->schema().fields, shown_.fields, sources_)
        .Plan(filter, [&](const ScanFilter& on_stored) { return plan(*stored_, on_stored); });
  }

 private:
  void Show(const TableSchema& schema) {
    shown_ = schema;
    sources_.clear();
    for (int column = 0; column < std::ssize(schema.fields); ++column) sources_.push_back({column});
  }

  std::shared_ptr<const DirectoryTable> stored_;
  TableSchema shown_;
  std::vector<ColumnMap::Source> sources_;
  bool is_redefined_ = false;
  std::optional<std::int64_t> replaced_by_;
};

// Before its first commit a table may have had other tools' files, which have been its rows since the last
// came.
bool HadItsFirstFilesBy(const DirectoryTable& table, std::int64_t millis) {
  std::optional<std::int64_t> last;
  for (const PartitionDirectory& directory :
       Rewind(table, ListVersion(table, {}), CommitsSince(table, 0), {}).directories) {
    for (const FileInfo& file : directory.files) last = std::max(file.modified_millis, last.value_or(0));
  }
  return last && *last <= millis;
}

std::int64_t VersionAsOf(const DirectoryTable& table, std::int64_t millis) {
  std::int64_t version = PinVersion(table);
  const CommitHistory history(table);
  std::optional<std::int64_t> oldest_millis;
  history.Walk(version, history.state().oldest_version, [&](const PastCommit& commit) {
    if (!commit.is_aborted())
      oldest_millis = commit.record ? commit.record->time_millis : commit.closed_millis;
    if (commit.starts_history() || oldest_millis.value_or(INT64_MAX) <= millis) return false;
    --version;
    return true;
  });
  if (oldest_millis.value_or(INT64_MAX) <= millis) return version;
  if (version == 0 && history.state().oldest_version == 0 && HadItsFirstFilesBy(table, millis)) return 0;
  const auto spell = [](std::int64_t time) {
    return FormatValue({TypeKind::kTimestampLtz, 3}, time, Spelling::kIso);
  };
  Fail(ErrorCode::kNotFound, "{} has no version as old as {}. {}", table.name(), spell(millis),
       oldest_millis ? Format("Its history starts at {}.", spell(*oldest_millis)) : "It has no history yet.");
}

// The files that one commit added, as a version that has them all: each is where it was published, or else
// where a later commit has kept it.
class AddedFiles {
 public:
  explicit AddedFiles(const DirectoryTable& table) : table_(table) {}

  // Give it each commit, newest first. It returns those that the commit removed.
  VersionFiles NoteRemovals(const PastCommit& commit) {
    VersionFiles removed;
    const bool is_kept = commit.record->keeping == CommitRecord::Keeping::kInHistory;
    for (const DirectoryChange& change : commit.record->changes) {
      PartitionDirectory directory{change.values, change.name, change.path};
      for (const FileInfo* file : change.RemovedDataFiles()) {
        const KeptPlace place = PlaceOf(table_, commit.number, *commit.record, change, *file);
        later_.insert_or_assign(file->path, Removal{*file, place, is_kept});
        directory.files.push_back(*file);
        removed.kept.emplace(IdentityOf(*file), place);
      }
      if (!directory.files.empty()) removed.directories.push_back(std::move(directory));
    }
    return removed;
  }

  VersionFiles AddedBy(const PastCommit& commit) {
    VersionFiles added;
    for (const DirectoryChange& change : commit.record->changes) {
      if (change.new_files.empty()) continue;
      PartitionDirectory& directory = added.directories.emplace_back(change.values, change.name, change.path);
      for (const StagedFile& file : change.new_files) {
        const auto removal = later_.find(file.path);
        directory.files.push_back(removal == later_.end() ? FileInfo{file.path, file.size}
                                                          : removal->second.file);
        if (removal == later_.end()) continue;
        if (!removal->second.is_kept) FailUnkept(removal->second.place.commit);
        added.kept.emplace(IdentityOf(removal->second.file), removal->second.place);
      }
    }
    return added;
  }

  [[noreturn]] void FailUnkept(std::int64_t commit) const {
    Fail(ErrorCode::kNotFound,
         "Cannot tell the changes of {0}: commit {1} kept no files, since 'history.retention' was 0. Start "
         "from "
         "version {1} or a later one.",
         table_.name(), commit);
  }

 private:
  struct Removal {
    FileInfo file;
    KeptPlace place;
    bool is_kept;
  };

  const DirectoryTable& table_;
  std::map<std::string, Removal> later_;  // By path.
};

VersionDelta::Planner PlannerOf(const PastColumns& columns, VersionFiles files, std::int64_t newest) {
  if (files.directories.empty()) return nullptr;
  files.version = newest;
  return [columns, files = std::move(files)](const ScanFilter& shown) {
    return columns.Plan(shown, [&](const DirectoryTable& stored, const ScanFilter& filter) {
      const PartitionSelector selector = PartitionSelector::Matching(filter, stored.key_columns());
      VersionFiles selected = files;
      std::erase_if(selected.directories, [&](const PartitionDirectory& directory) {
        return !selector.may_contain(directory.values);
      });
      return PlanFiles(stored, filter.filter, std::move(selected));
    });
  };
}

void CheckChangesAreKnown(const DirectoryTable& table, const PastCommit& commit, const PastColumns& columns) {
  if (commit.outcome != CommitLog::Outcome::kPublished) FailAcrossUnfinished(table, commit.number);
  if (!commit.record->covers.empty()) FailAcrossUnfinished(table, commit.record->covers.begin()->first);
  const auto moves_location = [](const DirectoryChange& change) {
    return change.registers || (change.data == DirectoryChange::Data::kDropped && change.custom_location);
  };
  if (!columns.replaced_by() && std::ranges::none_of(commit.record->changes, moves_location)) return;
  Fail(ErrorCode::kUnsupported,
       "Cannot tell the changes of {0} across commit {1}, which {2}. Start from version {1}.", table.name(),
       columns.replaced_by().value_or(commit.number),
       columns.replaced_by() ? "gave it other columns"
                             : "added or dropped a partition at a location of its own");
}

}  // namespace

std::int64_t DirectoryTable::ResolveVersion(const TableVersion& version) const {
  if (version.as_of_millis) return VersionAsOf(*this, *version.as_of_millis);
  const std::optional<std::int64_t> number =
      version.name ? ParseNumber<std::int64_t>(*version.name) : version.snapshot_id;
  if (!number || version.branch) {
    Fail(ErrorCode::kUnsupported,
         "{} is a directory table, which has no tags or branches. Give a version's number from DESCRIBE "
         "HISTORY.",
         name());
  }
  return *number;
}

Versions::Past DirectoryTable::PastAt(std::int64_t version) const {
  const auto commits = std::make_shared<const std::vector<PastCommit>>(CommitsSince(*this, version));
  PastColumns columns(shared_from_this());
  for (const PastCommit& commit : *commits) columns.Undo(commit);

  auto plan = [table = shared_from_this(), commits, columns](const ScanFilter& shown) {
    return columns.Plan(shown, [&](const DirectoryTable& stored, const ScanFilter& filter) {
      const PartitionSelector selector = PartitionSelector::Matching(filter, stored.key_columns());
      return PlanFiles(stored, filter.filter,
                       Rewind(*table, ListVersion(*table, selector), *commits, selector));
    });
  };
  auto restore = [columns](std::string_view saved, const Filter& shown) {
    return columns.Plan({shown}, [&](const DirectoryTable& stored, const ScanFilter& filter) {
      return stored.Restore(saved, filter.filter);
    });
  };
  TableDefinition past = definition();
  past.schema = columns.shown();
  return {std::make_shared<PlannedTable>(std::move(past), std::move(plan), std::move(restore)),
          columns.replaced_by().has_value()};
}

std::vector<VersionDelta> DirectoryTable::DeltasBetween(std::int64_t from,
                                                        std::optional<std::int64_t> to) const {
  const std::vector<PastCommit> commits = CommitsSince(*this, from);
  const std::int64_t newest = PinVersion(*this);
  if (to > newest) Fail(ErrorCode::kNotFound, "{} has no version {}. Its newest is {}.", name(), *to, newest);

  std::vector<VersionDelta> deltas;
  PastColumns columns(shared_from_this());
  AddedFiles files(*this);
  for (const PastCommit& commit : commits) {
    const bool is_wanted = commit.number <= to.value_or(newest) && !commit.record->keeps_rows;
    VersionDelta delta{commit.number};
    if (is_wanted) delta.added = PlannerOf(columns, files.AddedBy(commit), newest);
    columns.Undo(commit);
    VersionFiles removed = files.NoteRemovals(commit);
    if (!is_wanted) continue;
    CheckChangesAreKnown(*this, commit, columns);
    if (!removed.directories.empty() && commit.record->keeping != CommitRecord::Keeping::kInHistory)
      files.FailUnkept(commit.number);
    delta.removed = PlannerOf(columns, std::move(removed), newest);
    if (delta.added || delta.removed) deltas.push_back(std::move(delta));
  }
  std::ranges::reverse(deltas);
  return deltas;
}

}  // namespace lochan
