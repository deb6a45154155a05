#include "table/change/row_counts.h"

#include <vector>

#include "base/format.h"
#include "base/text.h"

namespace lochan {

std::string DescribeChange(const ChangeCounts& counts, std::string_view table, Tense tense) {
  const bool is_past = tense == Tense::kPast;
  std::vector<std::string> parts;
  if (counts.inserted > 0)
    parts.push_back((is_past ? "inserted " : "insert ") + Counted(counts.inserted, "row"));
  if (counts.updated > 0)
    parts.push_back((is_past ? "updated " : "update ") + Counted(counts.updated, "row"));
  const bool only_deletes = parts.empty() && counts.deleted != 0;
  if (counts.deleted != 0)
    parts.push_back((is_past ? "deleted " : "delete ") +
                    (counts.deleted ? Counted(*counts.deleted, "row") : "whole partitions"));
  if (parts.empty()) parts.emplace_back(is_past ? "changed no rows" : "change no rows");

  std::string text = parts.back();
  parts.pop_back();
  if (!parts.empty()) text = Format("{} and {}", Join(parts, ", "), text);
  if (is_past) text.replace(0, 1, Upper(text.substr(0, 1)));
  return Format("{} {} {}", text, only_deletes ? "from" : "in", table);
}

}  // namespace lochan
