#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/tasks/context.h"
#include "schema/partition_names.h"
#include "storage/storage.h"

namespace lochan {

/// The partition keys that `key=value` directories give some files.
struct PathKeys {
  /// The keys that every file has, in the order of the directories. A key is a number, a date or a timestamp
  /// if all its values are spelled as such, and otherwise text. `pattern` is as the query has it.
  static PathKeys Find(const std::string& pattern, const std::vector<FileInfo>& files,
                       const std::shared_ptr<Storage>& storage, const Context& context);

  void Remove(std::size_t level);

  std::vector<Field> fields;
  std::vector<Partition> values;  ///< For each file.
};

}  // namespace lochan
