#include "options/scopes.h"

#include "base/errors.h"

namespace lochan {

void CheckScope(const OptionInfo& option, OptionScope scope) {
  if (option.scope == scope || option.scope == OptionScope::kTable) return;
  Fail(ErrorCode::kInvalidArgument, "Option '{}' cannot be set on a {}. Set it {}.", option.key,
       scope == OptionScope::kLayout ? "table" : "session",
       option.scope == OptionScope::kLayout    ? "in the table's TBLPROPERTIES"
       : option.scope == OptionScope::kSession ? "with SET or -o"
                                               : "with -o when starting lochan");
}

}  // namespace lochan
