#pragma once

#include "schema/table_schema.h"

namespace lochan::paimon {

/// The options as a new or changed schema stores them. Those that lochan knows are respelled for Java Paimon,
/// which accepts no extra spaces, no fractions and no alternative codec names.
Options InJavaSpelling(const Options& options);

}  // namespace lochan::paimon
