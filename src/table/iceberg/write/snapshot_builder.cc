// Writes the manifests and the manifest list of a new snapshot.

#include <algorithm>

#include "base/errors.h"
#include "base/random.h"
#include "options/iceberg_options.h"
#include "table/iceberg/metadata/manifest_writer.h"
#include "table/iceberg/read/plan_files.h"
#include "table/iceberg/write/snapshot_summary.h"
#include "table/iceberg/write/snapshot_update.h"

namespace lochan::iceberg {
namespace {

using Purpose = SnapshotUpdate::Purpose;
using DeleteKind = DeleteIndex::DeleteFile::Kind;

// Iceberg asks only that ids be unique. These start with the time, so that lochan's own rise as versions do
// elsewhere.
std::int64_t NewSnapshotId(const Metadata& table, std::int64_t millis) {
  constexpr int kRandomBits = 20;
  const auto random = [] { return static_cast<std::int64_t>(RandomBits() >> (64 - kRandomBits + 1)); };
  const std::int64_t first = (millis & ((std::int64_t{1} << 42) - 1)) << kRandomBits;
  // Above those of the same millisecond.
  const auto after = table.snapshots.lower_bound(first + (std::int64_t{1} << kRandomBits));
  std::int64_t id = after != table.snapshots.begin() && std::prev(after)->first >= first
                        ? std::prev(after)->first + 1 + random() / 1024
                        : first + random();
  while (table.snapshots.contains(id)) ++id;
  return id;
}

// A list in a later format version must say what early writers left out.
bool LacksDetails(const Manifest& manifest) {
  const auto is_unknown = [](const std::optional<std::int64_t>& count) { return !count; };
  return manifest.length < 0 || !manifest.spec_id || !manifest.snapshot_id ||
         std::ranges::any_of(manifest.files, is_unknown) || std::ranges::any_of(manifest.rows, is_unknown);
}

class SnapshotBuilder {
 public:
  SnapshotBuilder(Committer& committer, const LocatedTable& head, const Snapshot* parent,
                  const SnapshotUpdate& update)
      : committer_(committer),
        table_(committer.table()),
        head_(head),
        metadata_(head.metadata()),
        reader_(*table_.storage(), head, table_.context()),
        parent_(parent),
        update_(update),
        snapshot_(Next()),
        writer_(metadata_, snapshot_, table_.options().Number(option::kManifestBytes),
                [this](std::string bytes) { return committer_.StoreAvro(head_, "", std::move(bytes)); }) {
    for (const DeleteIndex::File& file : update.removed) removed_.insert(file.path);
    for (const auto* files : {&update.removed, &update.deleted_from}) {
      for (const DeleteIndex::File& file : *files) {
        missing_.insert(file.path);
        wanted_partitions_[file.spec_id].insert(file.partition);
      }
    }
  }

  std::optional<Updates> Build(const std::string& branch) && {
    std::vector<Manifest> data;
    std::vector<Manifest> deletes;
    for (Manifest& manifest : reader_.List(parent_)) {
      if (manifest.live_files != 0) (manifest.holds_deletes ? deletes : data).push_back(std::move(manifest));
    }
    if (update_.purpose == Purpose::kCompact && !deletes.empty()) FindDangling(data, deletes);
    Carry(std::move(data));
    if (!missing_.empty()) table_.FailOutdated("compacted or replaced files of");
    Carry(std::move(deletes));
    const bool must_commit = update_.purpose >= Purpose::kRelist || !update_.first.empty();
    if (update_.added.empty() && summary_.is_empty() && !must_commit) return std::nullopt;

    // The new files come last, so that a scan gives rows in the order in which they were written.
    for (const Entry& entry : update_.added) {
      writer_.Add(entry);
      summary_.Add(entry);
    }
    std::ranges::move(writer_.Finish(), std::back_inserter(manifests_));
    const nlohmann::json addition = {{"action", "add-snapshot"}, {"snapshot", Describe()}};
    return Updates{addition, MoveBranch(metadata_, branch, snapshot_.id)};
  }

 private:
  Snapshot Next() const {
    const nlohmann::json& document = *metadata_.document;
    Snapshot next{.timestamp_millis =
                      std::max(NowMillis(), document.value("last-updated-ms", std::int64_t{0}))};
    next.id = NewSnapshotId(metadata_, next.timestamp_millis);
    if (parent_ != nullptr) next.parent_id = parent_->id;
    if (metadata_.format_version >= 2)
      next.sequence_number = document.value("last-sequence-number", std::int64_t{0}) + 1;
    return next;
  }

  // Writes the manifest list, and returns the snapshot's JSON.
  nlohmann::json Describe() {
    const std::int64_t first_row_id =
        metadata_.format_version >= 3 ? metadata_.document->value("next-row-id", std::int64_t{0}) : 0;
    std::int64_t next_row_id = first_row_id;
    std::string list =
        EncodeManifestList(metadata_.format_version, snapshot_, std::move(manifests_), next_row_id);
    nlohmann::json node = {
        {"snapshot-id", snapshot_.id},
        {"timestamp-ms", snapshot_.timestamp_millis},
        {"schema-id", metadata_.current_schema_id},
        {"manifest-list", committer_.StoreAvro(head_, Format("snap-{}-1-", snapshot_.id), std::move(list))},
        {"summary", summary_.ToJson(update_.purpose, parent_)}};
    node["summary"].update(nlohmann::json(update_.notes));
    if (parent_ != nullptr) node["parent-snapshot-id"] = parent_->id;
    if (metadata_.format_version >= 2) node["sequence-number"] = snapshot_.sequence_number;
    if (metadata_.format_version >= 3)
      node.update({{"first-row-id", first_row_id}, {"added-rows", next_row_id - first_row_id}});
    return node;
  }

  // Takes the parent's manifests over. It rewrites those that lose a file, and small ones once there are
  // many.
  void Carry(std::vector<Manifest> manifests) {
    const std::set<std::string> to_merge = ChooseToMerge(manifests);
    std::vector<Manifest> to_read;
    for (const Manifest& manifest : manifests) {
      if (to_merge.contains(manifest.path) || MayLoseFiles(manifest)) to_read.push_back(manifest);
    }
    std::set<std::string> rewritten;
    std::vector<Entry> to_sort;
    reader_.ReadInOrder(to_read, [&](const Manifest& manifest, const avro::File& file) {
      if (!to_merge.contains(manifest.path) && !LosesFiles(manifest, file)) return;
      rewritten.insert(manifest.path);
      ReadWholeManifest(file, manifest, metadata_, [&](Entry& entry) {
        if (entry.status == kDeleted) return;
        entry.status = Goes(entry) ? kDeleted : kExisting;
        if (entry.status == kDeleted) summary_.Remove(entry);
        if (update_.purpose == Purpose::kRelist) {
          to_sort.push_back(std::move(entry));
        } else {
          writer_.Add(entry);
        }
      });
    });
    std::ranges::stable_sort(to_sort, PartitionLess(),
                             [](const Entry& entry) -> const Partition& { return entry.file().partition; });
    for (const Entry& entry : to_sort) writer_.Add(entry);

    // The rewritten ones take the place of the first that they replace.
    for (Manifest& manifest : manifests) {
      if (rewritten.contains(manifest.path)) {
        std::ranges::move(writer_.Finish(), std::back_inserter(manifests_));
      } else {
        manifests_.push_back(std::move(manifest));
      }
    }
  }

  std::set<std::string> ChooseToMerge(const std::vector<Manifest>& manifests) const {
    const Options& options = table_.options();
    const std::int64_t small_size =
        options.Flag(option::kMergesManifests) ? options.Number(option::kManifestBytes) / 2 : 0;
    std::set<std::string> chosen;
    std::map<std::int32_t, std::vector<std::string>> small;
    for (const Manifest& manifest : manifests) {
      if (update_.purpose == Purpose::kRelist || LacksDetails(manifest)) {
        chosen.insert(manifest.path);
      } else if (manifest.length < small_size) {
        small[*manifest.spec_id].push_back(manifest.path);
      }
    }
    // This commit's own manifest counts too.
    for (const std::vector<std::string>& paths : small | std::views::values) {
      if (paths.size() > 1 && std::ssize(paths) + 1 >= options.Number(option::kManifestsToMerge))
        chosen.insert(paths.begin(), paths.end());
    }
    return chosen;
  }

  bool MayLoseFiles(const Manifest& manifest) const {
    const PartitionSpec& spec = metadata_.Spec(manifest.spec_id.value());
    const auto bounds = [&](int position) { return manifest.BoundsOf(spec, position); };
    if (manifest.holds_deletes && (!update_.superseded.empty() || !dangling_.empty() || !removed_.empty()))
      return true;
    if (update_.replaced && spec.Project(update_.replaced->filter(), table_.schema().fields).MayMatch(bounds))
      return true;
    const auto wanted = wanted_partitions_.find(*manifest.spec_id);
    if (manifest.holds_deletes || wanted == wanted_partitions_.end()) return false;
    return std::ranges::any_of(wanted->second, [&](const Partition& values) {
      Filter exactly;
      for (int i = 0; i < std::ssize(values); ++i) {
        if (!IsNull(values[i]) && !spec.fields[i].type.is_floating())
          exactly.operands.push_back(Filter::Test(i, Filter::Op::kIn, {values[i]}));
      }
      return exactly.MayMatch(bounds);
    });
  }

  // A quick pass, without the metrics that no decision needs.
  bool LosesFiles(const Manifest& manifest, const avro::File& file) {
    std::set<std::int32_t> ids;
    for (const KeyTerm& term : table_.schema().partition_terms) {
      if (update_.replaced && manifest.spec_id != table_.metadata().default_spec_id)
        ids.insert(term.source_id);
    }
    bool loses = false;
    ReadManifest(file, manifest, metadata_, {ids.begin(), ids.end()},
                 [&](const Entry& entry) { loses = Goes(entry) || loses; });
    return loses;
  }

  // It may be asked twice for one entry.
  bool Goes(const Entry& entry) {
    using Share = PartitionSelection::Share;
    const Share share = update_.replaced ? update_.replaced->ShareOf(metadata_, entry.file()) : Share::kNone;
    if (entry.holds_deletes) {
      const std::string* data_file = OnlyDataFileOf(entry.indexed);
      const std::string identity = IdentityOfDeletes(entry.indexed, entry.details);
      return share == Share::kAll || (data_file != nullptr && removed_.contains(*data_file)) ||
             update_.superseded.contains(identity) || dangling_.contains(identity);
    }
    const std::string& path = entry.file().path;
    missing_.erase(path);
    if (share == Share::kAll) removed_.insert(path);
    if (share == Share::kUnknown && !update_.examined.contains(path) && MayHoldReplacedRows(entry))
      table_.FailOutdated("added files to");
    return removed_.contains(path);
  }

  // As a scan with the selection's filter would decide.
  bool MayHoldReplacedRows(const Entry& entry) const {
    const Filter& filter = update_.replaced->filter();
    const std::vector<Field>& columns = table_.schema().fields;
    return filter.MayMatch([&](int column) { return entry.details.BoundsOf(columns[column]); }) &&
           metadata_.Spec(entry.file().spec_id).Project(filter, columns).MayMatch([&](int position) {
             return Bounds::Exactly(entry.file().partition[position]);
           });
  }

  // Finds the delete files that apply to none of the data files which the snapshot will have.
  void FindDangling(const std::vector<Manifest>& data, const std::vector<Manifest>& deletes) {
    std::vector<DeleteIndex::DeleteFile> files;
    std::vector<std::string> identities;
    std::vector<std::int64_t> written_at;
    reader_.ReadInOrder(deletes, [&](const Manifest& manifest, const avro::File& file) {
      ReadManifest(file, manifest, metadata_, {}, [&](Entry& entry) {
        identities.push_back(IdentityOfDeletes(entry.indexed, entry.details));
        written_at.push_back(entry.file_sequence_number.value_or(INT64_MAX));
        files.push_back(std::move(entry.indexed));
      });
    });
    const DeleteIndex index(files);
    std::vector<bool> is_needed(files.size());
    std::vector<bool> is_needed_by_new(files.size());
    for (const Entry& entry : update_.added) {
      for (const std::uint32_t i : index.Find(entry.file())) is_needed_by_new[i] = true;
    }
    // Positions can name only a file that was there when they were written, whatever its data sequence
    // number.
    const auto keep_deletes_of = [&](const DeleteIndex::File& file, std::int64_t added_at) {
      for (const std::uint32_t i : index.Find(file)) {
        if (files[i].kind != DeleteKind::kPositions || OnlyDataFileOf(files[i]) != nullptr ||
            added_at <= written_at[i])
          is_needed[i] = true;
      }
    };
    reader_.ReadInOrder(data, [&](const Manifest& manifest, const avro::File& file) {
      ReadManifest(file, manifest, metadata_, {}, [&](const Entry& entry) {
        if (!removed_.contains(entry.file().path))
          keep_deletes_of(entry.file(), entry.file_sequence_number.value_or(0));
      });
    });
    for (const Entry& entry : update_.added) keep_deletes_of(entry.file(), snapshot_.sequence_number);
    const bool has_keys = std::ranges::contains(files, DeleteKind::kEquality, &DeleteIndex::DeleteFile::kind);
    const std::unordered_set<std::string> applied =
        has_keys ? DeletesThatScansApply() : std::unordered_set<std::string>();
    for (std::size_t i = 0; i < files.size(); ++i) {
      if (files[i].kind == DeleteKind::kEquality)
        is_needed[i] = is_needed_by_new[i] || applied.contains(identities[i]);
      if (!is_needed[i]) dangling_.insert(identities[i]);
    }
  }

  // To the parent's data files that stay. A scan also knows which keys a file's bounds rule out.
  std::unordered_set<std::string> DeletesThatScansApply() const {
    const PlannedFiles files =
        PlanFiles(reader_, reader_.List(parent_), table_.schema().fields, {}).Where([&](const Task& task) {
          return !removed_.contains(task.file.path);
        });
    std::unordered_set<std::string> identities;
    for (std::size_t i = 0; i < files.deletes.size(); ++i)
      identities.insert(IdentityOfDeletes(files.deletes[i], files.delete_details[i]));
    return identities;
  }

  Committer& committer_;
  const IcebergTable& table_;
  const LocatedTable& head_;
  const Metadata& metadata_;
  const ManifestReader reader_;
  const Snapshot* const parent_;
  const SnapshotUpdate& update_;
  const Snapshot snapshot_;
  ManifestWriter writer_;
  SnapshotSummary summary_;
  std::vector<Manifest> manifests_;
  std::unordered_set<std::string> removed_;  // The paths of data files.
  std::unordered_set<std::string> missing_;  // Of those that must be there, the ones not seen yet.
  std::map<std::int32_t, PartitionSet> wanted_partitions_;  // Theirs, by spec.
  std::unordered_set<std::string> dangling_;
};

}  // namespace

nlohmann::json MoveBranch(const Metadata& table, const std::string& branch, std::int64_t snapshot_id) {
  nlohmann::json update = {{"action", "set-snapshot-ref"}, {"ref-name", branch}, {"type", "branch"}};
  if (const nlohmann::json& ref = Optional(Optional(*table.document, "refs"), branch); ref.is_object())
    update.update(ref);
  update["snapshot-id"] = snapshot_id;
  return update;
}

std::optional<Updates> BuildSnapshot(Committer& committer, const LocatedTable& head,
                                     const std::string& branch, const SnapshotUpdate& update) {
  const Snapshot* parent = head.metadata().HeadOf(branch);
  if (update.purpose == Purpose::kRollBack) {
    parent = head.metadata().Find(update.parent);
    if (parent == nullptr) committer.table().FailOutdated("expired the snapshots of");
  }
  return SnapshotBuilder(committer, head, parent, update).Build(branch);
}

}  // namespace lochan::iceberg
