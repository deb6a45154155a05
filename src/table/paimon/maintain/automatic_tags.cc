#include "table/paimon/maintain/automatic_tags.h"

#include <algorithm>
#include <ranges>

#include "base/errors.h"
#include "base/text.h"
#include "options/paimon_options.h"
#include "schema/time_zone.h"
#include "schema/value_text.h"
#include "table/paimon/maintain/tags.h"
#include "table/snapshot/garbage.h"

// Times here are what a clock in the table's zone shows, in milliseconds since 1970.

namespace lochan::paimon {
namespace {

constexpr std::int64_t kHourMillis = 3'600'000;
constexpr std::string_view kBatchTagStart = "batch-write-";

// `2026-05-01 12:00:00`, and perhaps a fraction.
std::string SpellClock(std::int64_t time) { return FormatValue({TypeKind::kTimestamp, 3}, time); }

std::int64_t OnClock(std::int64_t millis, const Options& options, const OptionInfo& zone) {
  const std::string name = options.Text(zone);
  return millis +
         1000 *
             (name.empty() ? TimeZone::Local() : TimeZone::Named(name)).OffsetAt(FloorDivide(millis, 1000));
}

// A period's tag is named after its start.
class Periods {
 public:
  explicit Periods(const Options& options) {
    if (options.Has(option::kTagPeriodLength)) {
      length = options.Number(option::kTagPeriodLength);
      digits_ = 12;
      dropped_ = "- :";
    } else if (options.Is(option::kTagPeriod, "two-hours")) {
      length = 2 * kHourMillis;
    } else {
      const bool is_daily = options.Text(option::kTagPeriod) == "daily";
      length = is_daily ? 24 * kHourMillis : kHourMillis;
      digits_ = is_daily ? 8 : 10;
      if (options.Text(option::kTagSpelling) != "with_dashes")
        dropped_ = options.Is(option::kTagSpelling, "without_dashes") ? "-" : "- ";
    }
  }

  std::string NameOf(std::int64_t start) const {
    std::string name;
    int digits = 0;
    for (const char c : SpellClock(start)) {
      if (digits == digits_) break;
      if (IsDigit(c)) ++digits;
      if (!dropped_.contains(c)) name += c == 'T' ? ' ' : c;
    }
    return name;
  }

  // Nothing unless the tag is a period's.
  std::optional<std::int64_t> StartOf(const std::string& name) const {
    std::string d = name;
    std::erase_if(d, std::not_fn(IsDigit));
    d.resize(12, '0');
    const std::optional<Value> time =
        ParseValue({TypeKind::kTimestamp, 3}, Format("{}-{}-{} {}:{}:00", d.substr(0, 4), d.substr(4, 2),
                                                     d.substr(6, 2), d.substr(8, 2), d.substr(10)));
    if (!time || NameOf(std::get<std::int64_t>(*time)) != name) return std::nullopt;
    return std::get<std::int64_t>(*time);
  }

  std::int64_t length = 0;

 private:
  int digits_ = 10;
  std::string_view dropped_;
};

// Another writer may be making the same tag.
void TagUnlessTaken(const PaimonTable& table, const std::string& name, const Snapshot& snapshot) {
  try {
    CreateTag(table, name, snapshot, DefaultTagRetention(table));
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kAlreadyExists) throw;
  }
}

// `names` go from the oldest.
void DeleteExcess(const PaimonTable& table, const std::vector<std::string>& names) {
  if (!table.options().Has(option::kMaxTags)) return;
  for (std::int64_t i = 0; i < std::ssize(names) - table.options().Number(option::kMaxTags); ++i)
    IfStillThere([&] { DeleteTag(table, names[i]); });
}

void TagPeriods(const PaimonTable& table, const Snapshot& latest) {
  const Options& options = table.options();
  const History& history = table.history();
  const Periods periods(options);
  std::map<std::int64_t, std::string> tags;  // By their periods' starts.
  for (std::string& name : history.TagNames()) {
    if (const std::optional<std::int64_t> start = periods.StartOf(name)) tags[*start] = std::move(name);
  }
  const auto time_of = [&](const Snapshot& snapshot) -> std::optional<std::int64_t> {
    if (options.Is(option::kAutomaticTags, "process-time"))
      return OnClock(snapshot.time_millis, options, option::kClockZone);
    if (snapshot.watermark.value_or(0) <= 0 || snapshot.watermark > snapshot.time_millis * 2)
      return std::nullopt;
    return OnClock(*snapshot.watermark, options, option::kWatermarkZone);
  };
  const auto is_due = [&](std::optional<std::int64_t> time) {
    return time && (tags.empty() ||
                    *time - options.Number(option::kTagDelay) >= tags.rbegin()->first + 2 * periods.length);
  };
  if (!is_due(time_of(latest))) return;

  const std::optional<Snapshot> last = tags.empty() ? std::nullopt : history.FindTag(tags.rbegin()->second);
  for (const Snapshot& snapshot :
       history.Range(std::max(last ? last->id + 1 : 1, history.Earliest().value().id), latest.id)) {
    const std::optional<std::int64_t> time = time_of(snapshot);
    // The compaction that follows such an append shows its rows.
    if (!is_due(time) || (table.layout().hides_level_0 && snapshot.commit_kind == Snapshot::kAppend &&
                          snapshot.id < latest.id))
      continue;
    const std::int64_t start = options.Flag(option::kCompletesTags) && !tags.empty()
                                   ? tags.rbegin()->first + periods.length
                                   : (*time / periods.length - 1) * periods.length;
    TagUnlessTaken(table, tags[start] = periods.NameOf(start), snapshot);
  }
  DeleteExcess(table, std::ranges::to<std::vector>(std::views::values(tags)));
}

void TagBatch(const PaimonTable& table, const Snapshot& latest) {
  std::string name = table.options().Text(option::kBatchTag);
  if (name.empty())
    name = Format("{}{}", kBatchTagStart,
                  SpellClock(OnClock(latest.time_millis, table.options(), option::kClockZone)).substr(0, 10));
  if (const std::optional<Snapshot> before = table.history().FindTag(name); before && before->id < latest.id)
    IfStillThere([&] { DeleteTag(table, name); });
  TagUnlessTaken(table, name, latest);
  std::vector<std::string> names = table.history().TagNames(kBatchTagStart);
  std::ranges::sort(names);
  DeleteExcess(table, names);
}

}  // namespace

bool KeepsTags(const PaimonTable& table) {
  const Options& options = table.options();
  if (options.Is(option::kAutomaticTags, "batch")) return true;
  return !options.Flag(option::kWriteOnly) &&
         (options.Text(option::kAutomaticTags) != "none" || options.Has(option::kTagTime));
}

void KeepTags(const PaimonTable& table, const Snapshot& latest) {
  if (table.options().Is(option::kAutomaticTags, "batch")) {
    TagBatch(table, latest);
  } else if (table.options().Text(option::kAutomaticTags) != "none") {
    TagPeriods(table, latest);
  }
  if (table.options().Flag(option::kTagsExpire)) ExpireTags(table);
}

}  // namespace lochan::paimon
