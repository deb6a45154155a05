#include "server/iceberg/commit.h"

#include <algorithm>

#include "base/format.h"
#include "base/tasks/backoff.h"
#include "base/text.h"
#include "catalog/stored_names.h"
#include "options/iceberg_options.h"
#include "server/iceberg/metadata_files.h"
#include "server/iceberg/places.h"
#include "table/iceberg/metadata/metadata.h"
#include "table/iceberg/metadata/updates.h"

namespace lochan::iceberg_server {
namespace {

constexpr int kMostAttempts = 10;

// Rolls a transaction back, in which an entry proved to have changed.
struct LostRace : std::exception {};

// One change in one attempt.
struct Step {
  const Change& change;
  StoredMetadata& known;
  std::string before;  // The file that the entry must still name.
  StoredMetadata next;
  std::vector<std::string> claimed;   // The directories to record for it.
  std::vector<std::string> unlisted;  // The old metadata files that `next` no longer lists.
};

// Checks the directories of the next metadata unless they are as before, and returns those to record.
// `before` is empty for a new table or view.
std::vector<std::string> CheckChangeOfPlaces(const Call& call, const Step& step,
                                             const std::optional<Places>& before, const json& next) {
  const Change& change = step.change;
  const Places places(next);
  // A client can rewrite the file, so its places count as checked only if it lies where the next is to go.
  if (before == places && ParentOf(step.before) == MetadataDirectoryIn(next)) return {};
  std::vector<std::string> paths = places.Paths(call);
  CheckPlaces(call, change.name, {paths.begin() + (change.has_own_location ? 1 : 0), paths.end()});
  // The entry of a table in the warehouse shows its location, as long as that is its only place.
  const bool is_shown =
      change.type == Type::kTable && paths.size() == 1 && ParentOf(paths[0]).ends_with(".db");
  if (!before && is_shown &&
      (change.has_own_location || FileNameOf(paths[0]).starts_with(change.name.table + ".")))
    return {};
  if (before) paths.push_back(PathIfReachable(before->location));  // Its older files stay there.
  call.entries().places().CreateTable();
  return paths;
}

void Prepare(const Call& call, Step& step) {
  const Change& change = step.change;
  const std::optional<Places> places =
      change.creates ? std::nullopt : std::optional(Places(step.known.document));
  const std::int64_t updated_before =
      change.creates ? 0 : step.known.document.value("last-updated-ms", std::int64_t{0});
  // The cached metadata is used up, which saves a copy.
  json document = change.apply(std::exchange(step.known, {}));
  step.claimed = CheckChangeOfPlaces(call, step, places, document);
  if (change.type == Type::kTable && !change.creates) {
    const std::int64_t most = ParseNumber<std::int64_t>(PropertyIn(document, option::kPreviousVersions.key))
                                  .value_or(Options().Number(option::kPreviousVersions));
    step.unlisted =
        iceberg::ExtendMetadataLog(document, step.before, updated_before, std::max<std::int64_t>(most, 1));
  }
  step.next = WriteMetadataFile(call, std::move(document), step.before);
}

void Publish(const Call& call, const std::vector<Step>& steps) {
  call.catalog.Transaction([&] {
    for (const Step& step : steps) {
      const Change& change = step.change;
      bool is_done = false;
      if (change.creates) {
        call.RequireFree(change.name, change.type);
        is_done = call.entries().Insert(change.name, step.next.file, change.type);
      } else if (change.apply) {
        is_done = call.entries().Swap(change.name, step.before, step.next.file);
      } else {
        is_done = call.Require(change.name, change.type) == step.before;
      }
      if (!is_done) throw LostRace();
      ClaimPlaces(call, change.name, step.claimed);
    }
  });
}

// Returns false if another writer got in first.
bool Attempt(const Call& call, std::vector<Step>& steps) {
  const auto discard = [&] {
    for (const Step& step : steps) {
      if (!step.next.file.empty())
        DeleteMetadataFile(call, step.next.file, std::string(ParentOf(step.next.file)));
    }
  };
  for (Step& step : steps) {
    if (step.change.creates) {
      call.RequireFree(step.change.name, step.change.type);
      call.entries().CreateTables();
      step.known = {};
    } else {
      Refresh(call, step.change.name, step.change.type, step.known);
      step.change.check(step.known);
      step.before = step.known.file;
    }
  }
  bool is_publishing = false;
  try {
    for (Step& step : steps) {
      if (step.change.apply) Prepare(call, step);
    }
    is_publishing = true;
    Publish(call, steps);
    return true;
  } catch (const LostRace&) {
    discard();
    return false;
  } catch (const Error& error) {
    // If the database has failed, the transaction may have been committed all the same.
    if (!is_publishing || error.code() == ErrorCode::kUnsupported ||
        error.code() == ErrorCode::kInvalidArgument) {
      discard();
      throw;
    }
    throw Failure(500, error.what(), "CommitStateUnknownException");
  } catch (const std::exception&) {
    discard();
    throw;
  }
}

void Finish(const Call& call, Step& step) {
  if (step.change.apply) step.known = std::move(step.next);
  const json& document = step.known.document;
  if (EqualsIgnoreCase(PropertyIn(document, option::kDeleteAfterCommit.key), "true")) {
    for (const std::string& file : step.unlisted)
      DeleteMetadataFile(call, file, MetadataDirectoryIn(document));
  }
  try {
    if (step.change.committed) step.change.committed(step.known);
  } catch (const Error& error) {
    throw Failure(500, Format("{} The change was made all the same.", error.what()));
  }
}

}  // namespace

void Commit(const Call& call, std::vector<Change> changes) {
  std::ranges::sort(changes, {}, &Change::name);
  if (const auto twice = std::ranges::adjacent_find(changes, {}, &Change::name); twice != changes.end())
    Fail(ErrorCode::kInvalidArgument, "The transaction changes {} twice. Join the two.",
         Excerpt(twice->name.ToString()));

  for (int attempt = 1; attempt <= kMostAttempts; ++attempt) {
    std::vector<Step> steps;
    for (const Change& change : changes) steps.push_back({change, call.turns.MetadataOf(change.name)});
    if (Attempt(call, steps)) {
      ++call.shared.metrics.commits_published;
      for (Step& step : steps) Finish(call, step);
      return;
    }
    constexpr BackoffPolicy kBackoff{std::chrono::milliseconds(1), std::chrono::milliseconds(100)};
    call.home.context().Sleep(kBackoff.AfterAttempt(attempt));
  }
  ++call.shared.metrics.commits_conflicted;
  Fail(ErrorCode::kConflict, "Cannot commit: other writers kept getting in first. Try again.");
}

StoredMetadata Register(const Call& call, Type type, const std::function<void(const json&)>& validate) {
  const TableName name{call.Namespace(), call.body.at("name")};
  const auto find_replaced = [&]() -> std::optional<std::string> {
    const std::optional<IcebergEntries::Entry> entry =
        IsValidName(name.table) ? call.entries().Read(name) : std::nullopt;
    if (entry && entry->type == type && Member(call.body, "overwrite", false)) return entry->metadata_file;
    call.RequireFree(name, type);
    return std::nullopt;
  };
  find_replaced();
  StoredMetadata metadata;
  try {
    metadata = ReadMetadataFile(call, call.body.at("metadata-location"), type);
    validate(metadata.document);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kCorrupt) throw;
    throw Reworded(error, ErrorCode::kInvalidArgument, error.what());
  }
  Places places(metadata.document);
  places.others.emplace_back(ParentOf(metadata.file));
  const std::vector<std::string> paths = places.Paths(call);
  CheckPlaces(call, name, paths);

  call.entries().CreateTables();
  call.entries().places().CreateTable();
  call.catalog.Transaction([&] {
    const std::optional<std::string> replaced = find_replaced();
    const bool is_done =
        replaced ? replaced == metadata.file || call.entries().Swap(name, *replaced, metadata.file)
                 : call.entries().Insert(name, metadata.file, type);
    if (!is_done)
      throw Failure(409, Format("{} already exists: {}", NounOf(type), name.ToString()),
                    "AlreadyExistsException");
    ClaimPlaces(call, name, paths);
  });
  return metadata;
}

}  // namespace lochan::iceberg_server
