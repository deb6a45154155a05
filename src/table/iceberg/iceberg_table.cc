#include "table/iceberg/iceberg_table.h"

#include <algorithm>

#include "base/errors.h"
#include "options/option_list.h"
#include "storage/path.h"
#include "table/iceberg/metadata/definition.h"
#include "table/iceberg/metadata/properties.h"
#include "table/iceberg/read/scan.h"
#include "table/iceberg/write/metadata_store.h"
#include "table/kind.h"

namespace lochan::iceberg {
namespace {

// Finds the metadata file that all of the statement's mentions of the table see. A directory that no catalog
// owns says less surely which is current, so it follows whatever the statement has pinned there.
LocatedTable LocatePinned(const TableDefinition& table, const TableVersion& version,
                          const TableServices& services) {
  // A table in a catalog may always be guessed: whoever registered it accepted that.
  const bool guesses = version.guess || !table.id.empty() || services.session.Flag(option::kGuessVersion);
  const std::shared_ptr<Pin> pin = services.pins->Of(table.location + "/metadata");
  const std::scoped_lock lock(pin->mutex);
  if (!pin->snapshot.empty() && (!table.is_owned || pin->version)) return LocateAt(pin->snapshot, services);
  LocatedTable located = table.is_owned ? LocateOwned(table, services)
                                        : LocatedTable(*services.storage, table.location, guesses);
  pin->snapshot = located.file();
  if (table.is_owned) pin->version = NumberOfMetadataFile(located.file()).value_or(0);
  return located;
}

// A dry run keeps the schema that it would have stored in its catalog.
LocatedTable LocateInDryRun(const TableDefinition& table, const TableServices& services) {
  const bool is_stored = table.metadata_file != kUnstored;
  const std::optional<LocatedTable> stored =
      is_stored ? std::optional(LocateOwned(table, services)) : std::nullopt;
  const nlohmann::json document =
      stored ? *stored->metadata().document : EmptyDocument(1, table.id, UriOf(table.location));
  return {Metadata::Of(Updated(document, UpdatesFor(document, table.schema, OldRows::kGo), NowMillis())),
          stored ? stored->file() : ""};
}

}  // namespace

std::shared_ptr<const IcebergTable> IcebergTable::Open(TableDefinition definition,
                                                       const TableVersion& version, TableServices services) {
  const bool is_imagined = services.dry_run && definition.is_owned && !definition.schema.fields.empty();
  LocatedTable located =
      is_imagined ? LocateInDryRun(definition, services) : LocatePinned(definition, version, services);
  return Of(std::move(definition), std::move(located), version, std::move(services));
}

std::shared_ptr<const IcebergTable> IcebergTable::Of(TableDefinition definition, LocatedTable located,
                                                     const TableVersion& version, TableServices services) {
  const auto chosen = std::make_shared<LocatedTable>(std::move(located));
  const Metadata::State state = chosen->Select(version);
  if (state.columns->empty())
    Fail(ErrorCode::kUnsupported, "The Iceberg table in {} has no columns.", definition.location);
  const std::string comment = definition.schema.comment;
  definition.schema = SchemaOf(chosen->metadata(), *state.columns);
  if (!definition.is_owned && !comment.empty()) definition.schema.comment = comment;
  if (definition.is_owned) {
    definition.external =
        definition.external || !chosen->metadata().properties.values().contains(kManagedKey);
    definition.location = chosen->root();
  }
  return std::make_shared<IcebergTable>(std::move(definition), std::move(services), chosen, state.snapshot,
                                        state.branch);
}

IcebergTable::IcebergTable(TableDefinition definition, TableServices services,
                           std::shared_ptr<const LocatedTable> located, const Snapshot* snapshot,
                           std::string branch)
    : WritableTable(std::move(definition), std::move(services)),
      located_(std::move(located)),
      snapshot_(snapshot),
      branch_(std::move(branch)),
      manifests_(*storage(), *located_, context()) {}

std::shared_ptr<const IcebergTable> IcebergTable::Refreshed() const {
  return Of(definition(), *MakeMetadataStore(*this)->ReadHead(), {.branch = branch()}, services());
}

void IcebergTable::CheckWritable() const {
  RequireWritable(definition());
  CheckProperties(options(), name());
  if (located_->is_moved()) {
    Fail(ErrorCode::kUnsupported,
         "{} was copied or moved from {}, and its metadata names the files there, so other engines would "
         "misread a change. Move it back, or "
         "copy it with CREATE TABLE ... AS.",
         name(), metadata().location);
  }
}

std::optional<std::string> IcebergTable::branch() const {
  return branch_.empty() || branch_ == kMainBranch ? std::nullopt : std::optional(branch_);
}

std::optional<Field> IcebergTable::hidden_column() const {
  return has_lineage() ? std::optional(LineageColumns()[0]) : std::nullopt;
}

PlannedFiles IcebergTable::FilesOf(const Snapshot* snapshot, const Filter& filter) const {
  return PlanFiles(manifests_, manifests_.List(snapshot), schema().fields, filter);
}

std::optional<Partition> IcebergTable::KeysOf(const DeleteIndex::File& file) const {
  const std::vector<PartitionField>& fields = metadata().Spec(file.spec_id).fields;
  Partition keys;
  for (const Field& key : names().keys()) {
    const auto field = std::ranges::find_if(fields, [&](const PartitionField& one) {
      return one.IsLike({key.id, -1, {Transform::Kind::kIdentity}});
    });
    if (field == fields.end()) return std::nullopt;
    keys.push_back(file.partition[field - fields.begin()]);
  }
  return keys;
}

std::shared_ptr<Pin> IcebergTable::pin() const {
  return services().pins->Of(Format("{}/branch/{}", located_->root(), branch_));
}

// The pin has the filters of scans by every name of the table, and this object only its own scans' files.
std::vector<IcebergTable::Read> IcebergTable::reads() const {
  const std::shared_ptr<Pin> shared = pin();
  const std::scoped_lock lock(shared->mutex, mutex_);
  std::vector<Read> all = reads_;
  for (const ScanFilter& filter : shared->filters) all.push_back({filter.filter});
  return all;
}

std::unique_ptr<ScanPlan> IcebergTable::Plan(const ScanFilter& filter) const {
  PlannedFiles files = FilesOf(snapshot_, filter.filter);
  if (filter.may_contain && names().depth() > 0) {
    std::map<Partition, bool, PartitionLess> is_wanted;
    std::erase_if(files.tasks, [&](const Task& task) {
      const std::optional<Partition> keys = KeysOf(task.file);
      if (!keys) return false;
      const auto [known, is_new] = is_wanted.try_emplace(*keys);
      if (is_new) known->second = filter.may_contain(*keys);
      return !known->second;
    });
  }
  auto shared = std::make_shared<const PlannedFiles>(std::move(files));
  if (filter.is_validated && !branch_.empty()) {
    const std::shared_ptr<Pin> read = pin();
    const std::scoped_lock lock(read->mutex, mutex_);
    if ((is_writer() || services().dry_run) && definition().is_owned) {
      reads_.push_back({filter.filter, shared});
    } else {
      read->filters.push_back({filter.filter});
    }
  }
  return std::make_unique<FilesPlan>(*this, std::move(shared), filter.filter);
}

}  // namespace lochan::iceberg
