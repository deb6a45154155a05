#pragma once

#include "catalog/glue/glue_store.h"
#include "catalog/view.h"

namespace lochan::glue {

/// It must not outlive `store`.
std::unique_ptr<ViewStore> MakeGlueViews(GlueStore& store);

}  // namespace lochan::glue
