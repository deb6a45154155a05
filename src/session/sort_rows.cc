#include "session/sort_rows.h"

#include <algorithm>

#include "base/format.h"
#include "base/sql_cursor.h"
#include "base/text.h"
#include "table/scan/plan_rows.h"

namespace lochan {
namespace {

std::string SortingQuery(const std::vector<Field>& fields, const RowOrder& order, const std::string& source) {
  const std::string groups = QuotedList(order.groups);
  std::vector<std::string> terms;
  if (!groups.empty()) terms.push_back(groups);
  std::string from = source;
  const std::size_t count = order.keys.size();
  if (order.is_zorder && count > 1) {
    // Each column's value becomes its rank, so that any type and any skew fill the bits alike. The bits are
    // interleaved.
    const std::size_t bits = std::min<std::size_t>(16, 62 / count);
    std::vector<std::string> ranks;
    std::vector<std::string> moved_bits;
    for (std::size_t i = 0; i < count; ++i) {
      ranks.push_back(Format("(percent_rank() OVER ({} ORDER BY {}) * {})::BIGINT AS _lochan_rank_{}",
                             groups.empty() ? "" : "PARTITION BY " + groups,
                             DoubleQuoted(order.keys[i].column), (1 << bits) - 1, i));
      for (std::size_t bit = 0; bit < bits; ++bit)
        moved_bits.push_back(
            Format("(((_lochan_rank_{} >> {}) & 1) << {})", i, bit, (bit + 1) * count - 1 - i));
    }
    from = Format("(SELECT *, {} FROM {})", Join(ranks, ", "), source);
    terms.push_back(Join(moved_bits, " + "));
  } else {
    for (const RowOrder::Key& key : order.keys)
      terms.push_back(DoubleQuoted(key.column) + " " + key.direction);
  }
  return Format("SELECT {} FROM {} ORDER BY {}", QuotedList(FieldNames(fields)), from, Join(terms, ", "));
}

}  // namespace

// The query names the rows as it would a file, so that it needs no running statement.
std::unique_ptr<RowSource> SortRows(QueryEngine& engine, const std::shared_ptr<const Table>& rows,
                                    const RowOrder& order) {
  const std::vector<Field>& fields = rows->definition().schema.fields;
  const auto sql = std::make_shared<std::string>(SortingQuery(fields, order, "'_lochan.rows'"));
  std::unique_ptr<RunningQuery> query = engine.Run(
      {*sql, 0, sql->size()}, {.resolve_file = [rows](const std::string& /*path*/) { return rows; }});
  std::unique_ptr<RowSource> sorted = query->RowsAs(fields);
  return RowsFrom([sql, query = std::move(query), sorted = std::move(sorted)] { return sorted->Next(); });
}

}  // namespace lochan
