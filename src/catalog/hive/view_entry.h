#pragma once

#include "catalog/hive/thrift.h"
#include "catalog/view.h"

/// Converts between a view and the entry that a metastore or Glue has for it.
namespace lochan::hive {

inline constexpr const char* kViewType = "VIRTUAL_VIEW";

/// The parameter that marks lochan's views. Its value is `1`.
inline constexpr const char* kOwnView = "lochan.view";

bool IsView(const Thrift& entry);
/// Nothing unless IsView().
std::optional<View> ViewOf(const Thrift& entry);
/// Comes just before a replacement, which would overwrite whatever has the name by then.
void RequireOwnView(const TableName& name, const std::optional<Thrift>& entry);
Thrift EntryOfView(const View& view);

}  // namespace lochan::hive
