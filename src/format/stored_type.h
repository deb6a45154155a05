#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <optional>
#include <string>

#include "format/dialect.h"

/// Leaves that a Dialect has stored as another Arrow type than their own.
namespace lochan {

/// How a file that has `stored` where the table has `declared` spells that leaf. Nothing if the two types are
/// unrelated, such as text and numbers: the table's type is then the user's own choice.
std::optional<Dialect::Stored> SpellingOf(const arrow::DataType& stored, const DataType& declared);

/// The Arrow type for a name that SpellingOf() gave, or null.
std::shared_ptr<arrow::DataType> StoredTypeNamed(std::string_view name);

/// Casts `values` to the stored `type`. Refuses a value that would change.
std::shared_ptr<arrow::Array> StoreAs(const std::shared_ptr<arrow::Array>& values,
                                      const std::shared_ptr<arrow::DataType>& type, const std::string& path);

/// The sixteen bytes of each UUID. Refuses text that is not one.
std::shared_ptr<arrow::Array> UuidsFromText(const arrow::Array& texts, const std::string& path);
/// Refuses a write whose files would not mean to another engine what they mean to lochan. `why` follows the
/// column's name.
[[noreturn]] void RefuseForDialect(const std::string& path, std::string_view why);

}  // namespace lochan
