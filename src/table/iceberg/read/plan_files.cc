#include "table/iceberg/read/plan_files.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/errors.h"
#include "base/tasks/task_window.h"
#include "storage/stores.h"
#include "table/iceberg/metadata/partition_key.h"
#include "table/iceberg/metadata/types.h"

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
  Planner(const ManifestReader& reader, const std::vector<Field>& columns, const Filter& filter)
      : reader_(reader), table_(reader.table()), columns_(columns), filter_(filter) {
    for (const auto& [id, spec] : table_.metadata().specs)
      partition_filters_[id] = spec.Project(filter, columns_);
  }

  PlannedFiles Run(std::vector<Manifest> manifests) && {
    std::vector<Manifest> data;
    std::vector<Manifest> deletes;
    for (Manifest& manifest : manifests) {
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
    reader_.ReadInParallel(manifests, [&](std::size_t i, const avro::File& file) {
      parts[i].reserve(std::min<std::int64_t>(manifests[i].live_files.value_or(0), 1024));
      ReadManifest(file, manifests[i], table_.metadata(), metric_ids, [&](Entry& entry) {
        const DeleteIndex::File& found = entry.indexed.file;
        if (partition_filters_.at(found.spec_id).MayMatch([&](int position) {
              return Bounds::Exactly(found.partition[position]);
            }))
          make(entry, parts[i]);
      });
    });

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
                         std::move(deletes), details.first_row_id});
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

  const ManifestReader& reader_;
  const LocatedTable& table_;
  const std::vector<Field>& columns_;
  const Filter& filter_;
  std::map<std::int32_t, Filter> partition_filters_;
  std::map<std::int32_t, Field> key_fields_;
  // By delete file, then in the order of its equality ids.
  std::vector<std::vector<Bounds>> key_bounds_;
  PlannedFiles planned_;
};

}  // namespace

Task& PlannedFiles::Take(const PlannedFiles& other, std::size_t task, Renumbering& numbers) {
  for (std::uint32_t& number : tasks.emplace_back(other.tasks[task]).deletes) {
    const auto [found, is_new] = numbers.emplace(number, deletes.size());
    if (is_new) {
      deletes.push_back(other.deletes[number]);
      delete_details.push_back(other.delete_details[number]);
    }
    number = found->second;
  }
  return tasks.back();
}

PlannedFiles PlannedFiles::Where(const std::function<bool(const Task&)>& is_wanted) const {
  PlannedFiles some;
  Renumbering numbers;
  for (std::size_t i = 0; i < tasks.size(); ++i) {
    if (is_wanted(tasks[i])) some.Take(*this, i, numbers);
  }
  return some;
}

PlannedFiles PlanFiles(const ManifestReader& reader, std::vector<Manifest> manifests,
                       const std::vector<Field>& columns, const Filter& filter) {
  return Planner(reader, columns, filter).Run(std::move(manifests));
}

}  // namespace lochan::iceberg
