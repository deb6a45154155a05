#pragma once

#include <optional>
#include <string>

#include "schema/table_schema.h"

namespace lochan {

/// A catalog's record of which metadata file is a table's current one. Files are spelled as they are stored.
class MetadataPointer {
 public:
  virtual ~MetadataPointer() = default;

  /// Nothing if the catalog no longer has such a table under that name.
  virtual std::optional<std::string> Read() = 0;
  /// Returns false, with nothing changed, if the pointer is no longer `expected`. After a failure it may have
  /// changed, or may yet change. `schema` is the new state's, for a catalog that shows it to other engines.
  virtual bool Swap(const std::string& expected, const std::string& next, const TableSchema& schema) = 0;
};

}  // namespace lochan
