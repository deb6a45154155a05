#include "table/paimon/write/receipts.h"

#include <algorithm>
#include <format>

#include "table/write/receipts.h"
#include "table/write/write_steps.h"

namespace lochan::paimon {
namespace {

constexpr std::string_view kWithId = "lochan:";

// Branches share the table's directory, so each keeps its receipts in its own branch folder.
std::string ReceiptOf(const History& history, std::string_view commit_id) {
  const std::string root =
      JoinPath(history.location(), history.branch().empty() ? "" : "branch/branch-" + history.branch());
  return ReceiptPath(root, commit_id);
}

}  // namespace

std::string UserOfCommitId(const PaimonTable& table) {
  return table.commit_id().empty() ? "" : std::string(kWithId) + table.commit_id();
}

std::string CommitIdOf(const Snapshot& snapshot) {
  return snapshot.commit_user.starts_with(kWithId) ? snapshot.commit_user.substr(kWithId.size()) : "";
}

void WriteReceipt(const History& history, const Snapshot& snapshot) {
  if (snapshot.commit_user.starts_with(kWithId) && snapshot.commit_kind != Snapshot::kCompact)
    history.storage().Write(ReceiptOf(history, snapshot.commit_user.substr(kWithId.size())),
                            snapshot.fingerprint);
}

bool HasReceipt(const PaimonTable& table) {
  const std::optional<std::string> receipt =
      table.storage()->ReadAll(ReceiptOf(table.history(), table.commit_id()));
  if (receipt) CheckIsSameWrite(table, *receipt);
  return receipt.has_value();
}

std::optional<Snapshot> FindCommit(const PaimonTable& table, std::int64_t first, const Snapshot& head) {
  const History& history = table.history();
  for (Snapshot& snapshot : history.Range(std::max(first, history.Earliest().value().id), head.id)) {
    if (snapshot.commit_user != UserOfCommitId(table) || snapshot.commit_kind == Snapshot::kCompact) continue;
    CheckIsSameWrite(table, snapshot.fingerprint);
    return std::move(snapshot);
  }
  return std::nullopt;
}

}  // namespace lochan::paimon
