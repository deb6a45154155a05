// `scan.fallback-branch`: the partitions that a table lacks are read from another branch.

#include <algorithm>

#include "base/errors.h"
#include "options/paimon_options.h"
#include "table/paimon/paimon_table.h"
#include "table/paimon/read/evolve.h"

namespace lochan::paimon {

std::shared_ptr<const PaimonTable> PaimonTable::Fallback() const {
  const std::string name = schema().options.Text(option::kFallbackBranch);
  if (name.empty() || name == history_->branch() || (name == "main" && history_->branch().empty()))
    return nullptr;
  const std::shared_ptr<const History> branch = history_->OfBranch(name);
  const std::optional<std::int64_t> newest = branch->NewestSchemaId();
  if (!newest) {
    context().Warn(Format("The fallback branch {} of {} does not exist.", name, this->name()));
    return nullptr;
  }
  const std::optional<Snapshot> then = chosen_ ? branch->AsOf(chosen_->time_millis) : std::nullopt;
  if (chosen_ && !then) return nullptr;
  const StoredSchema& stored = branch->Schema(then ? then->schema_id : *newest);

  // As in Java, columns are matched by position. Trailing columns that the fallback branch lacks are read as
  // null.
  TableDefinition other = definition();
  other.schema = stored.schema;
  std::vector<Field>& fields = other.schema.fields;
  for (std::size_t i = 0; i < schema().fields.size(); ++i) {
    Field own = schema().fields[i];
    if (i == fields.size()) {
      fields.push_back({own.name, own.type, "", INT32_MAX / 2 - static_cast<std::int32_t>(i) - 1});
    } else if (!IsSameType(fields[i].type, own.type) ||
               (fields[i].id != own.id && fields[i].name != own.name)) {
      Fail(ErrorCode::kUnsupported,
           "{} has the column '{}' {} where its fallback branch {} has '{}' {}. Give both the same columns, "
           "or unset '{}'.",
           this->name(), own.name, own.type.ToString(), name, fields[i].name, fields[i].type.ToString(),
           option::kFallbackBranch.key);
    }
  }
  return std::make_shared<PaimonTable>(std::move(other), stored, branch, then, services(), new_commit_);
}

Entries PaimonTable::FallbackFiles(const PaimonTable& fallback,
                                   const std::vector<PartitionPattern>& patterns) const {
  std::set<std::string_view> own;
  for (const Entry* file : Files(Pinned(), patterns)) own.insert(file->bucket.partition);
  Entries files = fallback.Files(fallback.Pinned(), patterns);
  std::erase_if(files, [&](const Entry* file) { return own.contains(file->bucket.partition); });
  return files;
}

std::vector<Partition> PaimonTable::ReadablePartitions(const std::vector<PartitionPattern>& patterns) const {
  PartitionSet partitions = PartitionsOf(Files(Current(), patterns));
  if (const std::shared_ptr<const PaimonTable> fallback = Fallback())
    partitions.merge(PartitionsOf(FallbackFiles(*fallback, patterns)));
  return {partitions.begin(), partitions.end()};
}

}  // namespace lochan::paimon
