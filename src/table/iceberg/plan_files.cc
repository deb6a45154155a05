#include "table/iceberg/plan_files.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/errors.h"
#include "base/tasks/task_window.h"
#include "storage/stores.h"
#include "table/iceberg/partition_key.h"
#include "table/iceberg/types.h"

namespace lochan::iceberg {
namespace {

void CollectIds(const Filter& filter, const std::vector<Field>& columns, std::set<std::int32_t>& ids) {
  if (filter.column >= 0) ids.insert(columns[filter.column].id);
  for (const Filter& operand : filter.operands) CollectIds(operand, columns, ids);
}

// Whether a key can be in both files, going by one column's metrics.
bool MayShareValues(const Bounds& a, const Bounds& b) {
  if (a.may_have_nulls && b.may_have_nulls) return true;
  const auto below = [](const Value& max, const Value& min) {
    return !IsNull(max) && !IsNull(min) && Compare(max, min) < 0;
  };
  return a.may_have_values && b.may_have_values &&
         ((a.may_have_nan && b.may_have_nan) || (!below(a.max, b.min) && !below(b.max, a.min)));
}

class Planner {
 public:
  Planner(Storage& storage, const LocatedTable& table, const Metadata::State& state, const Filter& filter,
          const Context& context)
      : storage_(storage), table_(table), columns_(*state.columns), filter_(filter), context_(context) {
    for (const auto& [id, spec] : table.metadata().specs)
      partition_filters_[id] = spec.Project(filter, columns_);
  }

  PlannedFiles Run(const Snapshot& snapshot) && {
    std::vector<Manifest> data;
    std::vector<Manifest> deletes;
    for (Manifest& manifest : ManifestsOf(snapshot)) {
      if (!MayMatch(manifest)) continue;
      if (manifest.holds_deletes) {
        deletes.push_back(std::move(manifest));
      } else {
        data.push_back(std::move(manifest));
      }
    }
    // Deletes come first: their key columns say which metrics of the data files are needed.
    if (!data.empty()) ReadDeletes(deletes);
    ReadData(data);
    return std::move(planned_);
  }

 private:
  template <typename Read>
  void WithAvro(const std::string& recorded, const Read& read) {
    const std::string path = table_.Resolve(recorded);
    const std::string bytes = ReadRequired(storage_, path);
    try {
      read(avro::File(bytes, schemas_));
    } catch (const std::exception&) {
      throw IcebergReadError(path);
    }
  }

  std::vector<Manifest> ManifestsOf(const Snapshot& snapshot) {
    std::vector<Manifest> manifests;
    for (const std::string& path : snapshot.manifests) manifests.push_back({path});
    if (!snapshot.manifest_list.empty())
      WithAvro(snapshot.manifest_list, [&](const avro::File& list) {
        manifests = ReadManifestList(list);
        // An Avro file that is cut between two blocks is still well formed.
        std::int64_t files = 0;
        for (const Manifest& manifest : manifests) files += manifest.live_files.value_or(INT32_MAX);
        if (files < snapshot.added_files || (manifests.empty() && snapshot.has_files))
          Fail(ErrorCode::kCorrupt, "it has fewer files than its snapshot says");
      });
    return manifests;
  }

  bool MayMatch(const Manifest& manifest) const {
    if (!manifest.spec_id || !partition_filters_.contains(*manifest.spec_id)) return true;
    const PartitionSpec& spec = table_.metadata().Spec(*manifest.spec_id);
    return partition_filters_.at(*manifest.spec_id).MayMatch([&](int position) {
      return manifest.BoundsOf(spec, position);
    });
  }

  // Reads the manifests in parallel, and calls `make` for each entry in a matching partition. Returns what
  // `make` appended, in the manifests' order.
  template <typename T, typename Make>
  std::vector<T> Gather(const std::vector<Manifest>& manifests, const std::vector<std::int32_t>& metric_ids,
                        const Make& make) {
    std::vector<std::vector<T>> parts(manifests.size());
    const bool remote = !manifests.empty() && AbilitiesOf(table_.Resolve(manifests[0].path)).is_remote;
    ForEach(
        context_, remote ? 64 : CoreCount(), manifests.size(),
        [&](std::size_t i) {
          WithAvro(manifests[i].path, [&](const avro::File& file) {
            parts[i].reserve(std::min<std::int64_t>(manifests[i].live_files.value_or(0), 1024));
            ReadManifest(file, manifests[i], table_.metadata(), metric_ids, [&](Entry& entry) {
              const DeleteIndex::File& found = entry.indexed.file;
              if (partition_filters_.at(found.spec_id).MayMatch([&](int position) {
                    return Bounds::Exactly(found.partition[position]);
                  }))
                make(entry, parts[i]);
            });
          });
        },
        "reading manifests");

    std::size_t total = 0;
    for (const std::vector<T>& part : parts) total += part.size();
    std::vector<T> all;
    all.reserve(total);
    for (std::vector<T>& part : parts) std::ranges::move(std::exchange(part, {}), std::back_inserter(all));
    return all;
  }

  void ReadDeletes(const std::vector<Manifest>& manifests) {
    std::vector<Entry> entries = Gather<Entry>(
        manifests, {}, [](Entry& entry, std::vector<Entry>& out) { out.push_back(std::move(entry)); });
    planned_.deletes.reserve(entries.size());
    planned_.delete_details.reserve(entries.size());
    for (Entry& entry : entries) {
      std::vector<Bounds>& bounds = key_bounds_.emplace_back();
      for (const std::int32_t id : entry.details.equality_ids)
        bounds.push_back(entry.details.BoundsOf(KeyField(id, entry.indexed.file.path)));
      planned_.deletes.push_back(std::move(entry.indexed));
      planned_.delete_details.push_back(std::move(entry.details));
    }
  }

  const Field& KeyField(std::int32_t id, const std::string& delete_file) {
    if (!key_fields_.contains(id)) {
      const std::optional<Field> path = table_.metadata().FindInAnySchema(id);
      if (!path)
        Fail(ErrorCode::kCorrupt,
             "{} deletes by the field {}, which no schema of the table has as a plain column.", delete_file,
             id);
      key_fields_[id] = LeafOf(*path);
    }
    return key_fields_[id];
  }

  void DropEqualityFilesThatCannotMatch(const FileDetails& data, std::vector<std::uint32_t>& deletes) const {
    std::map<std::int32_t, Bounds> in_data;
    for (const auto& [id, field] : key_fields_) in_data[id] = data.BoundsOf(field);
    std::erase_if(deletes, [&](std::uint32_t file) {
      const std::vector<std::int32_t>& ids = planned_.delete_details[file].equality_ids;
      for (std::size_t i = 0; i < ids.size(); ++i) {
        if (!MayShareValues(in_data[ids[i]], key_bounds_[file][i])) return true;
      }
      return false;
    });
    deletes.shrink_to_fit();
  }

  void ReadData(const std::vector<Manifest>& manifests) {
    const DeleteIndex index(planned_.deletes);
    std::set<std::int32_t> ids;
    CollectIds(filter_, columns_, ids);
    for (const auto& [id, field] : key_fields_) ids.insert(id);
    // A column that the name mapping leaves out is null in files without ids, whatever their metrics say.
    if (const auto& mapping = table_.metadata().name_mapping)
      std::erase_if(ids, [&](std::int32_t id) { return mapping->Find(id) == nullptr; });
    planned_.tasks =
        Gather<Task>(manifests, {ids.begin(), ids.end()}, [&](Entry& entry, std::vector<Task>& out) {
          const FileDetails& details = entry.details;
          if (!filter_.MayMatch([&](int column) { return details.BoundsOf(columns_[column]); })) return;
          std::vector<std::uint32_t> deletes = index.Find(entry.indexed.file);
          if (!key_fields_.empty()) DropEqualityFilesThatCannotMatch(details, deletes);
          FileInfo location{table_.Resolve(entry.indexed.file.path), details.size};
          out.push_back({std::move(entry.indexed.file), details.format, details.rows, std::move(location),
                         std::move(deletes)});
        });
    if (!planned_.deletes.empty() &&
        std::ranges::any_of(planned_.tasks, [](const Task& task) { return !task.file.partition.empty(); }))
      GroupByPartition();
  }

  void GroupByPartition() {
    std::map<std::string, std::vector<Task*>> groups;
    for (Task& task : planned_.tasks) groups[PartitionKey(task.file)].push_back(&task);
    std::vector<Task> grouped;
    grouped.reserve(planned_.tasks.size());
    for (const auto& [key, tasks] : groups) {
      for (Task* task : tasks) grouped.push_back(std::move(*task));
    }
    planned_.tasks = std::move(grouped);
  }

  Storage& storage_;
  const LocatedTable& table_;
  const std::vector<Field>& columns_;
  const Filter& filter_;
  const Context& context_;
  avro::SchemaCache schemas_;
  std::map<std::int32_t, Filter> partition_filters_;
  std::map<std::int32_t, Field> key_fields_;
  // By delete file, then in the order of its equality ids.
  std::vector<std::vector<Bounds>> key_bounds_;
  PlannedFiles planned_;
};

}  // namespace

PlannedFiles PlanFiles(Storage& storage, const LocatedTable& table, const Metadata::State& state,
                       const Filter& filter, const Context& context) {
  return state.snapshot != nullptr ? Planner(storage, table, state, filter, context).Run(*state.snapshot)
                                   : PlannedFiles();
}

}  // namespace lochan::iceberg
