#include "table/snapshot/time_travel.h"

#include <algorithm>
#include <utility>

#include "base/errors.h"
#include "base/text.h"
#include "schema/value_text.h"

namespace lochan {
namespace {

std::string ListOfRefs(const std::vector<std::string>& names) {
  return names.empty() ? "It has none." : Format("It has: {}.", JoinSome(names, 10));
}

}  // namespace

TableVersion ResolveName(TableVersion version, const SnapshotRefs& refs, std::string_view table) {
  if (!version.name) return version;
  const std::string name = *std::exchange(version.name, std::nullopt);
  if (refs.has_tag(name)) {
    version.tag = name;
  } else if (!version.branch && (name == "main" || std::ranges::contains(refs.branches(), name))) {
    version.branch = name;
  } else if (const std::optional<std::int64_t> id = ParseNumber<std::int64_t>(name)) {
    version.snapshot_id = id;
  } else if (version.branch) {
    FailNoSuchRef(table, "tag", name, refs.tags());
  } else {
    std::vector<std::string> branches = refs.branches();
    if (!std::ranges::contains(branches, "main")) branches.insert(branches.begin(), "main");
    const std::vector<std::string> tags = refs.tags();
    Fail(ErrorCode::kNotFound,
         "{} has no tag {}, nor a branch of that name. Give a snapshot's id, a tag ({}) or a branch ({}).",
         table, Excerpt(name), tags.empty() ? "it has none" : JoinSome(tags, 10), JoinSome(branches, 10));
  }
  return version;
}

void FailNoSuchRef(std::string_view table, std::string_view what, std::string_view name,
                   const std::vector<std::string>& names) {
  Fail(ErrorCode::kNotFound, "{} has no {} {}. {}", table, what, Excerpt(name), ListOfRefs(names));
}

void FailNoSnapshotAsOf(std::string_view table, std::int64_t millis, std::string_view oldest_is,
                        std::optional<std::int64_t> oldest_millis) {
  const auto spell = [](std::int64_t time) {
    return FormatValue({TypeKind::kTimestampLtz, 3}, time, Spelling::kIso);
  };
  Fail(ErrorCode::kNotFound, "{} has no snapshot as old as {}. {}", table, spell(millis),
       oldest_millis ? Format("{} {}.", oldest_is, spell(*oldest_millis)) : "It has no history yet.");
}

}  // namespace lochan
