#include "table/iceberg/write/receipts.h"

#include <algorithm>

#include "base/encoding/digest.h"
#include "base/format.h"
#include "storage/bulk.h"
#include "table/write/receipts.h"
#include "table/write/write_steps.h"

namespace lochan::iceberg {
namespace {

// False where expiry has cut the branch's ancestry too short to tell.
bool IsLeftBehindBy(const Metadata& head, const std::string& branch, const Snapshot& snapshot) {
  const std::vector<const Snapshot*> line = head.Ancestry(head.HeadOf(branch));
  return !std::ranges::contains(line, &snapshot) &&
         (line.empty() || !line.back()->parent_id || line.back()->sequence_number < snapshot.sequence_number);
}

// Whether the snapshot was written to another branch than main, and no branch has its rows any more.
bool IsAbandoned(const Metadata& head, const Snapshot& snapshot) {
  const std::string id = snapshot.Summary(summary_key::kCommitId);
  return id.find('@', CommitKeyOf(id).size()) != std::string::npos &&
         std::ranges::all_of(head.branches | std::views::keys, [&](const std::string& branch) {
           return IsLeftBehindBy(head, branch, snapshot);
         });
}

// A table that another engine has dropped leaves its receipts behind, and a new one may get its directory. So
// a receipt starts with its table's UUID, in quotes. One that a migrated directory table wrote has none.
void WriteReceipt(const IcebergTable& table, const std::string& id, const std::string& fingerprint) {
  const std::string& uuid = table.metadata().uuid;
  table.storage()->Write(ReceiptPath(table.location(), id), (uuid == "null" ? "" : uuid) + fingerprint);
}

std::optional<std::string> ReadReceipt(const IcebergTable& table, const std::string& id) {
  std::optional<std::string> text = table.storage()->ReadAll(ReceiptPath(table.location(), id));
  if (!text || !text->starts_with('"')) return text;
  const std::string& uuid = table.metadata().uuid;
  return text->starts_with(uuid) ? std::optional(text->substr(uuid.size())) : std::nullopt;
}

}  // namespace

// A branch's name may be too long for a file's, and CommitKeyOf() drops what follows the last `#`.
std::string CommitIdOf(const IcebergTable& table) {
  return table.commit_id().empty() || !table.branch()
             ? table.commit_id()
             : Format("{}@{}", table.commit_id(), Digest(table.ref()).substr(0, 12));
}

// Expiry writes a snapshot's receipt before it removes the snapshot, so looking at the snapshots first cannot
// miss both.
bool HasCommitLanded(const IcebergTable& table, const Metadata& head) {
  const std::string id = CommitIdOf(table);
  if (id.empty()) return false;
  std::optional<std::string> fingerprint;
  bool is_undone = false;
  for (const Snapshot& snapshot : head.snapshots | std::views::values) {
    if (Optional(*snapshot.summary, summary_key::kCommitId) != id) continue;
    // A script that is run again may have made its branch anew, which then needs the write again.
    if (table.branch() && IsLeftBehindBy(head, table.ref(), snapshot)) {
      is_undone = true;
    } else {
      fingerprint = snapshot.Summary(summary_key::kFingerprint);
    }
  }
  if (!fingerprint && !is_undone) fingerprint = ReadReceipt(table, id);
  if (fingerprint) CheckIsSameWrite(table, *fingerprint);
  return fingerprint.has_value();
}

void WriteReceiptFor(const IcebergTable& table, const Snapshot& snapshot) {
  if (const std::string id = snapshot.Summary(summary_key::kCommitId); !id.empty())
    WriteReceipt(table, id, snapshot.Summary(summary_key::kFingerprint));
}

void SettleReceipts(const IcebergTable& table, const Metadata& head, const std::set<std::int64_t>& expiring) {
  std::vector<const Snapshot*> standing;
  for (const std::int64_t id : expiring) {
    if (const Snapshot& snapshot = head.snapshots.at(id); IsAbandoned(head, snapshot)) {
      table.storage()->Delete(ReceiptPath(table.location(), snapshot.Summary(summary_key::kCommitId)));
    } else {
      standing.push_back(&snapshot);
    }
  }
  for (const Snapshot* snapshot : standing) WriteReceiptFor(table, *snapshot);
}

bool IcebergTable::HasLanded() const {
  return !commit_id().empty() && !located_->file().empty() &&
         HasCommitLanded(*this, MakeMetadataStore(*this)->ReadHead()->metadata());
}

void IcebergTable::LeaveReceipt() const { WriteReceipt(*this, CommitIdOf(*this), Fingerprint()); }

bool RepeatsInterruptedAppend(const IcebergTable& table, const LocatedTable& head,
                              const std::vector<std::string>& other_jobs, const std::vector<Entry>& files) {
  if (other_jobs.empty()) return false;
  const auto has_same_bytes = [&](const Entry& a, const Entry& b) {
    return a.details.size == b.details.size &&
           HaveSameBytes(*table.storage(), {head.Resolve(a.file().path), a.details.size},
                         {head.Resolve(b.file().path), b.details.size});
  };
  for (const Snapshot* snapshot : head.metadata().Ancestry(head.metadata().HeadOf(table.ref()))) {
    const std::string job = snapshot->Summary(summary_key::kJob);
    if (!std::ranges::contains(other_jobs, job) || snapshot->Summary("operation") != "append" ||
        !snapshot->Summary(summary_key::kCommitId).empty())
      continue;
    const std::string fingerprint = snapshot->Summary(summary_key::kFingerprint);
    if (fingerprint != table.Fingerprint() || !HasDied(table, job)) continue;

    std::vector<Entry> landed;
    ManifestReader(*table.storage(), head, table.context()).ForEachChange(*snapshot, [&](Entry& entry) {
      landed.push_back(std::move(entry));
    });
    const bool is_same = std::ranges::equal(landed, files, has_same_bytes);
    if (!is_same && fingerprint.empty()) continue;
    table.storage()->Delete(HeartbeatPath(table, job));
    if (!is_same) FailAsRepeat(table);
    return true;
  }
  return false;
}

}  // namespace lochan::iceberg
