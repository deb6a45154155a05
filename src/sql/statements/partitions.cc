#include <algorithm>
#include <ranges>
#include <set>

#include "base/errors.h"
#include "base/text.h"
#include "options/option_list.h"
#include "session/table_location.h"
#include "sql/partition_spec.h"
#include "sql/results.h"
#include "sql/statements/execute.h"
#include "table/directory/read/read_view.h"
#include "table/directory/write/stage.h"

namespace lochan {
namespace {

std::vector<std::string> CatalogNames(const std::vector<PartitionDirectory>& directories) {
  std::vector<std::string> names;
  for (const PartitionDirectory& directory : directories) names.push_back(directory.name);
  return names;
}

[[noreturn]] void FailNoSuchPartition(const WritableTable& table, const Partition& values) {
  Fail(ErrorCode::kNotFound, "{} has no partition {}. SHOW PARTITIONS lists them.", table.name(),
       table.names().Display(values));
}

// A custom location must be the partition's alone, or an overwrite of one partition would delete another's
// files.
void Relocate(const Session& session, std::string_view given, const std::vector<PartitionDirectory>& others,
              PartitionDirectory& directory) {
  const std::string location = NormalizeLocation(given);
  if (location == directory.path) return;
  CheckNoTableOverlaps(session, location);
  for (const PartitionDirectory& other : others) {
    if (IsWithin(location, other.path) || IsWithin(other.path, location)) {
      Fail(ErrorCode::kInvalidArgument, "The location {} overlaps that of {}. Give each partition its own.",
           location, other.name);
    }
  }
  directory.path = CheckedLocation(session, location);
  directory.custom_location = true;
}

// A snapshot does not say that a partition has become empty. A directory table's commit reports its own.
void ReportDropped(const Session& session, const paimon::PaimonTable& table,
                   const std::set<Partition, PartitionLess>& dropped) {
  const std::shared_ptr<CommitWatcher> watcher = session.catalog().WatcherOf(table.definition());
  if (!watcher || !table.history().branch().empty()) return;
  try {
    std::vector<std::string> names;
    for (const Partition& values : dropped) names.push_back(table.names().Path(values));
    watcher->Changed({}, names);
  } catch (const Error& error) {
    session.context().Warn(
        Format("The rows are gone, but the catalog still lists their partitions. {}", error.what()));
  }
}

}  // namespace

Result Execute(Session& session, const statement::ShowPartitions& show) {
  const std::shared_ptr<const WritableTable> table = session.OpenWritable(show.table);
  RequirePartitions(*table);
  Rows rows;
  for (const Partition& values : table->ReadablePartitions({BoundSpec(*table, show.partition).values}))
    rows.push_back({table->names().Display(values)});
  return RowsResult({{"partition"}}, rows);
}

// Statistics start unknown: the directory may hold files, or get them from another tool.
Result Execute(Session& session, const statement::AddPartitions& add) {
  const std::shared_ptr<const DirectoryTable> table = session.OpenDirectory(add.table, "ADD PARTITION");
  PartitionRegistry& registry = RequireRegistry(session, *table, "ADD PARTITION");
  std::vector<Partition> partitions;
  for (const auto& item : add.items) partitions.push_back(BoundSpec(*table, item.spec).Whole(*table));
  std::vector<PartitionDirectory> placed = PlacePartitions(*table, partitions);
  std::vector<PartitionDirectory> relocated = RegisteredPartitions(*table, {});
  std::erase_if(relocated, [](const PartitionDirectory& directory) { return !directory.custom_location; });

  std::vector<PartitionDirectory> added;
  std::vector<RegisteredPartition> entries;
  std::set<std::string> seen;
  for (std::size_t i = 0; i < placed.size(); ++i) {
    if (placed[i].registered || !seen.insert(placed[i].name).second) {
      if (add.if_not_exists) continue;
      Fail(ErrorCode::kAlreadyExists,
           "{} has the partition {} already, so none was added. Add IF NOT EXISTS to accept that.",
           table->name(), table->names().Display(partitions[i]));
    }
    if (add.items[i].location) Relocate(session, *add.items[i].location, relocated, placed[i]);
    if (placed[i].custom_location) relocated.push_back(placed[i]);
    entries.push_back({placed[i].name, placed[i].custom_location ? placed[i].path : ""});
    added.push_back(std::move(placed[i]));
  }
  if (session.dry_run())
    return DryRunResult(Format("add {} to {}", Counted(std::ssize(added), "partition"), table->name()));
  registry.Register(entries, PartitionRegistry::Statistics::kKeep);
  for (const PartitionDirectory& directory : added) {
    if (!directory.custom_location) table->storage()->MakeDirectory(directory.path);
  }
  return {};
}

Result Execute(Session& session, const statement::DropPartitions& drop) {
  const std::shared_ptr<const WritableTable> table = session.OpenToWrite(drop.table);
  if (table->HasLanded()) return LandedBefore(table->name());
  RequirePartitions(*table);
  std::vector<PartitionPattern> patterns;
  std::vector<Partition> required;
  for (const PartitionSpec& spec : drop.specs) {
    const BoundSpec bound(*table, spec);
    bound.RequireValues();
    patterns.push_back(bound.values);
    if (!drop.if_exists && bound.is_whole()) required.push_back(bound.Whole(*table));
  }
  const auto dropped = std::ranges::to<PartitionSet>(table->Partitions(patterns));
  for (const Partition& values : required) {
    if (!dropped.contains(values)) FailNoSuchPartition(*table, values);
  }
  std::vector<std::string> names;
  for (const Partition& values : dropped) names.push_back(table->names().Display(values));
  const std::string what = Format("{} of {}{}{}", Counted(std::ssize(names), "partition"), table->name(),
                                  names.empty() ? "" : ": ", JoinSome(names));
  const std::vector<std::string> kept = table->LocationsKeptByDrop({dropped.begin(), dropped.end()});
  const std::string keeping = kept.empty() ? "" : Format(" The files in {} are kept.", JoinSome(kept));
  if (session.dry_run()) return {.note = DryRunResult("drop " + what).note + keeping};
  dropped.empty() ? session.LeaveReceipt() : table->DropPartitions(patterns);
  if (const auto* snapshots = dynamic_cast<const paimon::PaimonTable*>(table.get()))
    ReportDropped(session, *snapshots, dropped);
  return {.note = Format("Dropped {}.{}", what, keeping)};
}

// Directories are compared by name, not by value, so that each spelling is registered as it is. No file is
// touched.
Result Execute(Session& session, const statement::Repair& repair) {
  const std::shared_ptr<const DirectoryTable> table =
      session.OpenDirectory(repair.table, "MSCK REPAIR TABLE");
  PartitionRegistry& registry = RequireRegistry(session, *table, "MSCK REPAIR TABLE");
  // The catalog is read first: a partition that another tool registers after the listing must not seem to
  // have vanished.
  std::vector<PartitionDirectory> vanished;
  SettledListing listing = ListSettled(*table, {}, Purpose::kMeasuring, [&] {
    vanished = RegisteredPartitions(*table, {});
    return DiscoverPartitions(*table, {});
  });
  std::vector<PartitionDirectory>& appeared = listing.directories;
  const auto name_set = [](const std::vector<PartitionDirectory>& directories) {
    const std::vector<std::string> names = CatalogNames(directories);
    return std::set(names.begin(), names.end());
  };
  const std::set<std::string> registered = name_set(vanished);
  const std::set<std::string> present = name_set(appeared);
  std::erase_if(appeared,
                [&](const PartitionDirectory& d) { return !repair.add || registered.contains(d.name); });
  std::erase_if(vanished, [&](const PartitionDirectory& d) {
    return !repair.drop || d.custom_location || present.contains(d.name);
  });

  const auto added = [&] { return Counted(std::ssize(appeared), "partition"); };
  if (session.dry_run())
    return DryRunResult(
        Format("register {} of {} and unregister {}", added(), table->name(), vanished.size()));
  // A commit looks after the partitions that it touches.
  ChangeRegistry(*table, listing, [&](const Touched& touched) {
    for (auto* directories : {&appeared, &vanished})
      std::erase_if(*directories, [&](const PartitionDirectory& d) { return touched.contains(d.values); });
    std::vector<RegisteredPartition> entries = AsRegistered(appeared);
    if (!table->options().Flag(option::kRepairStatistics)) {
      for (RegisteredPartition& entry : entries) entry.statistics = {};
    }
    registry.Register(entries, PartitionRegistry::Statistics::kKeep);
    registry.Unregister(CatalogNames(vanished));
  });
  return {.note =
              Format("Registered {} of {} and unregistered {}.", added(), table->name(), vanished.size())};
}

Result Execute(Session& session, const statement::Truncate& truncate) {
  const std::shared_ptr<const WritableTable> table = session.OpenToWrite(truncate.table);
  if (table->HasLanded()) return LandedBefore(table->name());
  const BoundSpec spec(*table, truncate.partition);
  spec.RequireValues();
  table->WritesKeepMarkers();
  if (!truncate.partition.empty() && spec.is_whole() && table->Partitions({spec.values}).empty()) {
    FailNoSuchPartition(*table, spec.Whole(*table));
  }
  const WriteMode mode{WriteMode::Kind::kTruncate, spec.values};
  if (session.dry_run()) return PreviewResult(table->name(), table->Preview(mode, nullptr));
  return {.write = table->Write(mode, nullptr)};
}

}  // namespace lochan
