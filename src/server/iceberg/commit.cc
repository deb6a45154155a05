#include "server/iceberg/commit.h"

#include <algorithm>
#include <deque>

#include "base/format.h"
#include "base/tasks/backoff.h"
#include "base/text.h"
#include "options/iceberg_options.h"
#include "server/iceberg/metadata_files.h"
#include "server/iceberg/places.h"
#include "table/iceberg/metadata/metadata.h"
#include "table/iceberg/metadata/updates.h"

namespace lochan::iceberg_server {
namespace {

constexpr int kMostAttempts = 10;
constexpr std::size_t kMostChanges = 100;

// Rolls a transaction back, in which an entry proved to have changed.
struct LostRace : std::exception {};

// One change in one attempt.
struct Step {
  const Change& change;
  StoredMetadata& known;
  std::string before;  // The file that the entry must still name.
  StoredMetadata next;
  std::vector<std::string> unlisted;  // The old metadata files that `next` no longer lists.
};

void Prepare(const Call& call, Step& step) {
  const Change& change = step.change;
  std::vector<std::string> accepted = change.accepted_places;
  std::int64_t updated_before = 0;
  if (!change.creates) {
    const json& document = step.known.document;
    // A client can rewrite the file, so its places count as checked only if it lies where they say.
    if (ParentOf(step.before) == MetadataDirectoryIn(document)) accepted = PlacesIn(document);
    updated_before = document.value("last-updated-ms", std::int64_t{0});
  }
  // The cached metadata is used up, which saves a copy.
  json document = change.apply(std::exchange(step.known, {}));
  CheckPlaces(call, change.name, PlacesIn(document), accepted);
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
  if (changes.size() > kMostChanges)
    Fail(ErrorCode::kInvalidArgument, "A transaction changes at most {} tables. Split it.", kMostChanges);
  std::ranges::sort(changes, {}, &Change::name);
  if (const auto twice = std::ranges::adjacent_find(changes, {}, &Change::name); twice != changes.end())
    Fail(ErrorCode::kInvalidArgument, "The transaction changes {} twice. Join the two.",
         Excerpt(twice->name.ToString()));
  std::deque<MetadataCache::Turn> turns;
  for (const Change& change : changes) turns.emplace_back(call.cache, change.name);

  for (int attempt = 1; attempt <= kMostAttempts; ++attempt) {
    std::vector<Step> steps;
    for (std::size_t i = 0; i < changes.size(); ++i) steps.push_back({changes[i], turns[i].metadata()});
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
  std::vector<std::string> places = PlacesIn(metadata.document);
  places.emplace_back(ParentOf(metadata.file));
  CheckPlaces(call, name, places);

  call.entries().CreateTables();
  call.catalog.Transaction([&] {
    const std::optional<std::string> replaced = find_replaced();
    const bool is_done =
        replaced ? replaced == metadata.file || call.entries().Swap(name, *replaced, metadata.file)
                 : call.entries().Insert(name, metadata.file, type);
    if (!is_done)
      throw Failure(409, Format("{} already exists: {}", NounOf(type), name.ToString()),
                    "AlreadyExistsException");
  });
  return metadata;
}

}  // namespace lochan::iceberg_server
