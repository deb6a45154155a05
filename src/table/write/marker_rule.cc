#include "table/write/marker_rule.h"

#include "base/errors.h"
#include "base/text.h"

namespace lochan {

void CheckMarkDoneAction(const Options& options) {
  const std::string actions = options.Text(option::kMarkDoneAction);
  for (const std::string_view action : Split(actions, ',')) {
    if (!EqualsIgnoreCase(Trim(action), "success-file")) {
      Fail(ErrorCode::kUnsupported,
           "lochan cannot mark a partition done with {}. Set '{}' to 'success-file'.", Excerpt(Trim(action)),
           option::kMarkDoneAction.key);
    }
  }
}

bool WritesKeepMarkers(const TableHandle& table) {
  // A session can turn them on but not off, since consumers trust the table's option.
  if (!table.options().Flag(option::kEndInputToDone) && !table.schema().options.Flag(option::kEndInputToDone))
    return false;
  CheckMarkDoneAction(table.options());
  return true;
}

}  // namespace lochan
