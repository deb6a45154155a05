#include "options/scopes.h"

#include "base/errors.h"

namespace lochan {

void CheckScope(const OptionInfo& option, OptionScope scope) {
  if (option.scope == scope || option.scope == OptionScope::kTable) return;
  std::string_view where = "with -o when starting lochan";
  if (option.scope == OptionScope::kLayout) where = "in the table's TBLPROPERTIES";
  if (option.scope == OptionScope::kSession) where = "with SET or -o";
  Fail(ErrorCode::kInvalidArgument, "Option '{}' cannot be set on a {}. Set it {}.", option.key,
       scope == OptionScope::kLayout ? "table" : "session", where);
}

}  // namespace lochan
