#pragma once

#include "catalog/hive/thrift.h"
#include "catalog/view.h"

/// Converts between a view and the entry that a metastore or Glue has for it.
namespace lochan::hive {

inline constexpr const char* kViewType = "VIRTUAL_VIEW";

bool IsView(const Thrift& entry);
/// Nothing unless IsView().
std::optional<View> ViewOf(const Thrift& entry);
Thrift EntryOfView(const View& view);

}  // namespace lochan::hive
