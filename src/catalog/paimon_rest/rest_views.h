#pragma once

#include "catalog/paimon_rest/rest_api.h"
#include "catalog/view.h"

namespace lochan::rest {

/// The protocol's `ViewSchema`.
json ViewToJson(const View& view);
View ViewFromJson(const TableName& name, const json& schema);

/// It must not outlive `api`. The protocol cannot change a view's columns, so a replacement with other
/// columns drops the old view first.
std::unique_ptr<ViewStore> MakeRestViews(Api& api);

}  // namespace lochan::rest
