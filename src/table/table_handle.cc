#include "table/table_handle.h"

#include <algorithm>

#include "base/errors.h"
#include "options/memory_shares.h"
#include "table/job/job.h"
#include "table/kind.h"

namespace lochan {
namespace {

// Whether files written for one schema are valid under the other. Columns may have been added. Options may
// have changed, except those that say what the files mean, which markers are due, or that files must stay.
bool FilesFit(const TableSchema& written_as, const TableSchema& now) {
  const auto is_same_column = [](const Field& a, const Field& b) {
    return a.name == b.name && a.type.ToString() == b.type.ToString();
  };
  const auto binding_options = [](const Options& options) {
    Options::Map values = options.values();
    std::erase_if(values, [](const auto& entry) {
      const OptionInfo* option = LookUpOption(entry.first);
      return option != nullptr && option != &option::kEndInputToDone && option != &option::kFilesSharedWith &&
             (option->scope != OptionScope::kLayout || option == &option::kCsvRequiredColumns ||
              option == &option::kUnfinishedCreation);
    });
    return values;
  };
  if (written_as.partition_keys != now.partition_keys) return false;

  // The old columns must all be there, in their order.
  auto next = now.fields.begin();
  for (const Field& field : written_as.fields) {
    next = std::find_if(next, now.fields.end(),
                        [&](const Field& other) { return is_same_column(field, other); });
    if (next == now.fields.end()) return false;
  }
  return binding_options(written_as.options) == binding_options(now.options);
}

}  // namespace

TableHandle::TableHandle(TableDefinition definition, TableServices services)
    : definition_(std::move(definition)),
      options_(schema().options.OverriddenBy(services.session)),
      names_(schema()),
      services_(std::move(services)),
      key_columns_(schema().PartitionColumns()) {}

std::int64_t TableHandle::WriteMemory() const { return MemoryShares(options_).write; }

LockTarget TableHandle::TargetOfLock(const std::string& user, const std::string& branch) const {
  return {definition_.name.database,
          definition_.name.table,
          branch,
          definition_.id,
          user,
          {options_.values().begin(), options_.values().end()},
          context().listener};
}

std::string TableHandle::NewJobId() const {
  return services_.job.empty() ? Job::NewId() : NewIdWithMarkOf(services_.job);
}

void TableHandle::CheckDefinition() const {
  if (!services_.look_up) return;
  const std::optional<TableDefinition> now = services_.look_up();
  if (services_.create) {
    if (now) Fail(ErrorCode::kAlreadyExists, "Another job created {} while the query ran.", name());
    return;
  }
  if (!now || now->id != definition_.id || now->location != location()) {
    Fail(ErrorCode::kConflict, "Another job dropped or renamed {} while this statement ran. Check its name.",
         name());
  }
  // A snapshot table keeps its schema in its own files.
  if (!now->kind().traits().has_snapshots && !FilesFit(schema(), now->schema)) FailOutdated("altered");
}

void TableHandle::FailOutdated(std::string_view what) const {
  services_.pins->outdated = true;
  Fail(ErrorCode::kConflict, "Another job {} {} meanwhile. Run the statement again.", what, name());
}

}  // namespace lochan
