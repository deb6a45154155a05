#include "schema/partition_names.h"

#include <algorithm>

#include "base/errors.h"
#include "base/text.h"
#include "options/option_list.h"
#include "schema/value_text.h"

namespace lochan {
namespace {

constexpr std::int64_t kFirstDay = -719528;  // 0000-01-01
constexpr std::int64_t kLastDay = 2932896;   // 9999-12-31
constexpr std::size_t kMaxNameBytes = 255;

bool IsBlank(const Value& value) {
  const auto* text = std::get_if<std::string>(&value);
  return text != nullptr && Trim(*text).empty();
}

// Characters that no tool escapes.
bool IsPlain(char c) { return IsLetter(c) || IsDigit(c) || c == '-' || c == '_' || c == '.'; }

std::string WithoutDashes(std::string text) {
  std::erase(text, '-');
  return text;
}

// Accepts only three spellings of a date, 2026-05-01, 20260501 and the day number 20574, so that a date's
// directories can be found without listing all the others. Eight digits are never a day number, which would
// be past the year 9999.
std::optional<Value> ParseDate(const DataType& type, std::string_view text) {
  const std::optional<std::int64_t> number = ParseNumber<std::int64_t>(text);
  if (!number) return text.size() == 10 ? ParseValue(type, text) : std::nullopt;
  if (text.size() == 8 && *number >= 0) {
    const int digits = static_cast<int>(*number);
    return DayNumber(digits / 10000, digits / 100 % 100, digits % 100);
  }
  // 202605 is a month, although as a day number it would fall in the year 2524.
  const bool is_month = text.size() == 6 && *number >= 190001 && *number <= 209912;
  const bool is_day =
      *number >= kFirstDay && *number <= kLastDay && std::to_string(*number) == text && !is_month;
  return is_day ? number : std::nullopt;
}

std::optional<Value> ParsePartitionValue(const DataType& type, std::string_view text) {
  if (type.kind == TypeKind::kDate) return ParseDate(type, text);
  if (type.is_text() && !IsUtf8(text)) return std::nullopt;
  if (type.is_integer() && !ParseNumber<std::int64_t>(text)) return std::nullopt;
  if (type.kind == TypeKind::kTime) {
    const std::optional<std::int64_t> millis = ParseNumber<std::int64_t>(text);
    if (millis && *millis >= 0 && *millis < 86'400'000) return millis;
  }
  return ParseValue(type, text);
}

}  // namespace

bool PartitionLess::operator()(const Partition& a, const Partition& b) const {
  return std::lexicographical_compare_three_way(a.begin(), a.end(), b.begin(), b.end(), Compare) < 0;
}

bool HasPrefix(const Partition& partition, const Partition& prefix) {
  return prefix.size() <= partition.size() &&
         std::equal(prefix.begin(), prefix.end(), partition.begin(),
                    [](const Value& a, const Value& b) { return Compare(a, b) == 0; });
}

std::string EscapePathName(std::string_view text) {
  constexpr std::string_view kEscaped = "\"#%'*/:=?\\{}[]^\x7F";
  std::string name;
  for (const char c : text) {
    if (static_cast<unsigned char>(c) < 0x20 || kEscaped.contains(c)) {
      name += Format("%{:02X}", static_cast<int>(c));
    } else {
      name += c;
    }
  }
  return name;
}

// Java takes each %XX as one character, but escapes only ASCII. pyarrow and DuckDB escape each byte of UTF-8.
// So the escapes are read as bytes if that gives valid UTF-8, and as characters otherwise.
std::string UnescapePathName(std::string_view name) {
  std::string as_bytes;
  std::string as_characters;
  for (std::size_t i = 0; i < name.size(); ++i) {
    unsigned char code = 0;
    if (name[i] == '%' && i + 2 < name.size() &&
        std::from_chars(name.begin() + i + 1, name.begin() + i + 3, code, 16).ptr == name.begin() + i + 3) {
      as_bytes += static_cast<char>(code);
      AppendUtf8(as_characters, code);
      i += 2;
    } else {
      as_bytes += name[i];
      as_characters += name[i];
    }
  }
  return as_bytes == as_characters || IsUtf8(as_bytes) ? as_bytes : as_characters;
}

PartitionNames::PartitionNames(const TableSchema& schema)
    : keys_(schema.PartitionFields()),
      default_name_(schema.options.Text(option::kDefaultPartitionName)),
      value_only_(schema.options.Flag(option::kValueOnlyPaths)),
      legacy_(schema.options.Flag(option::kLegacyPartitionNames)) {
  for (const Field& key : keys_) key_prefixes_.push_back(EscapePathName(key.name) + "=");
  if (!schema.options.Has(option::kPartitionTimeZone)) return;
  const std::string zone = schema.options.Text(option::kPartitionTimeZone);
  has_offsets_ = zone == kNamesHaveOffsets;
  try {
    zone_ = has_offsets_ ? TimeZone() : TimeZone::Named(zone);
  } catch (const Error& error) {
    Fail(ErrorCode::kInvalidArgument, "In option '{}', {}", option::kPartitionTimeZone.key, error.what());
  }
}

// If the table has a partition time zone, an instant is spelled as Spark and DuckDB spell it: as local time,
// without trailing zeros in the fraction.
std::string PartitionNames::Spell(const DataType& type, const Value& value) const {
  if (!zone_ || type.kind != TypeKind::kTimestampLtz)
    return FormatValue(type, value, legacy_ ? Spelling::kLegacy : Spelling::kPaimon);
  const auto per_second = static_cast<std::int64_t>(PowerOfTen(type.stored_digits()));
  const std::int64_t time = std::get<std::int64_t>(value);
  const Int128 local = Int128{time} + Int128{zone_->OffsetAt(FloorDivide(time, per_second))} * per_second;
  std::string text = FormatValue(type, static_cast<std::int64_t>(local));
  if (text.contains('.')) text.erase(text.find_last_not_of('0') + 1);
  if (text.ends_with('.')) text.pop_back();
  return has_offsets_ ? text + "+00" : text;
}

std::optional<Value> PartitionNames::Parse(const DataType& type, std::string_view text) const {
  std::optional<Value> value = ParsePartitionValue(type, text);
  if (!value || !zone_ || type.kind != TypeKind::kTimestampLtz || HasOffset(text)) return value;
  const auto per_second = static_cast<std::int64_t>(PowerOfTen(type.stored_digits()));
  const std::int64_t seconds = FloorDivide(std::get<std::int64_t>(*value), per_second);
  return std::get<std::int64_t>(*value) + (zone_->InstantOf(seconds) - seconds) * per_second;
}

bool PartitionNames::NamesNull(const DataType& type, std::string_view text) const {
  return text == default_name_ || text == kHiveNull ||
         (!type.is_text() && (text == kDuckDbNull || Trim(text).empty()));
}

std::string PartitionNames::Segment(std::size_t level, const Value& value) const {
  if (IsNull(value)) return KeyPrefix(level) + EscapePathName(default_name_);
  const Field& key = keys_[level];
  if (IsBlank(value)) {
    Fail(ErrorCode::kInvalidArgument,
         "The partition key '{0}' cannot be blank in a new partition, which some engines would take for "
         "null. Give it a value; or, for the null partition, select nullif(trim({0}), '').",
         key.name);
  }
  const std::string text = Spell(key.type, value);
  std::string name = KeyPrefix(level) + EscapePathName(text);

  const auto refuse = [&](std::string_view why) {
    Fail(ErrorCode::kInvalidArgument,
         "The partition key '{}' cannot be {}: {}. Change or filter out those rows.", key.name,
         Excerpt(FormatValue(key.type, value)), why);
  };
  if (NamesNull(key.type, text)) refuse("that is the name of the null partition");
  if (name.starts_with('_') || name.starts_with('.')) refuse("a directory of that name would be hidden");
  if (name.contains("\uFFFE") || name.contains("\uFFFF"))
    refuse("an object store's XML cannot hold U+FFFE or U+FFFF");
  if (name.size() > kMaxNameBytes) refuse(Format("a directory name has at most {} bytes", kMaxNameBytes));
  const std::optional<Value> back = Parse(key.type, text);
  if (!back || Compare(*back, value) != 0) refuse("a directory name cannot hold it");
  return name;
}

std::optional<Value> PartitionNames::ParseSegment(std::size_t level, std::string_view name) const {
  const Field& key = keys_[level];
  std::string_view escaped = name;
  if (!value_only_) {
    const std::size_t equals = name.find('=');
    if (equals == std::string_view::npos) return std::nullopt;
    if (const std::string found = UnescapePathName(name.substr(0, equals)); found != key.name) {
      if (!EqualsIgnoreCase(found, key.name)) return std::nullopt;
      Fail(ErrorCode::kInvalidArgument,
           "the directory {} spells the partition key '{}' in another letter case. Declare the column as "
           "'{}'.",
           Excerpt(name), key.name, found);
    }
    escaped = name.substr(equals + 1);
  }

  const std::string text = UnescapePathName(escaped);
  if (NamesNull(key.type, text)) return Value();
  if (name.starts_with('_') || name.starts_with('.')) return std::nullopt;
  std::optional<Value> value = Parse(key.type, text);
  if (!value) {
    Fail(ErrorCode::kCorrupt,
         "the directory {} does not name a value of the partition key '{}' ({}). Rename or remove it, or "
         "declare the key as STRING.",
         Excerpt(name), key.name, key.type.ToString());
  }
  return value;
}

PartitionNames::Spellings PartitionNames::SpellingsOf(std::size_t level, const Value& value) const {
  const DataType& type = keys_[level].type;
  const std::string key = KeyPrefix(level);
  // Tools differ in how they escape special characters, so such a key's directories could start with
  // anything.
  if (!std::ranges::all_of(keys_[level].name, IsPlain)) return {.prefixes = {""}};
  if (IsNull(value) || IsBlank(value)) return {.prefixes = {key}};

  const std::string text = FormatValue(type, value);
  if (type.is_integer()) {
    const std::int64_t number = std::get<std::int64_t>(value);
    Spellings spellings{.exact = {key + text}};
    // Other tools may pad a number with zeros.
    if (number >= 0) spellings.prefixes.push_back(key + "0");
    if (number <= 0) spellings.prefixes.push_back(key + "-0");
    return spellings;
  }
  if (type.kind == TypeKind::kDate) {
    return {
        .exact = {key + text, key + FormatValue(type, value, Spelling::kLegacy), key + WithoutDashes(text)}};
  }
  if (!type.is_text()) return {.prefixes = {key}};

  // Text is spelled in only one way up to the first character that some tool may escape.
  const auto plain = static_cast<std::size_t>(std::ranges::find_if_not(text, IsPlain) - text.begin());
  if (plain < text.size()) return {.prefixes = {key + text.substr(0, plain)}};
  const bool unreachable = NamesNull(type, text) || (value_only_ && (text[0] == '.' || text[0] == '_'));
  return unreachable ? Spellings() : Spellings{.exact = {key + text}};
}

std::string PartitionNames::Path(const Partition& partition) const {
  std::vector<std::string> segments;
  for (std::size_t level = 0; level < partition.size(); ++level)
    segments.push_back(Segment(level, partition[level]));
  return Join(segments, "/");
}

std::string PartitionNames::Display(const Partition& partition) const {
  std::vector<std::string> segments;
  for (std::size_t level = 0; level < partition.size(); ++level) {
    const Value& value = partition[level];
    segments.push_back(key_prefixes_[level] +
                       EscapePathName(IsNull(value) ? default_name_ : FormatValue(keys_[level].type, value)));
  }
  return Join(segments, "/");
}

std::string PartitionNames::NameOfPath(std::string_view path) const {
  if (!value_only_ || path.empty()) return std::string(path);
  std::vector<std::string> segments;
  for (const std::string_view value : Split(path, '/'))
    segments.push_back(key_prefixes_[segments.size()] + std::string(value));
  return Join(segments, "/");
}

std::string PartitionNames::PathOfName(std::string_view name) const {
  if (!value_only_) return std::string(name);
  std::vector<std::string> segments;
  for (const std::string_view segment : Split(name, '/'))
    segments.emplace_back(segment.substr(segment.find('=') + 1));
  return Join(segments, "/");
}

Partition PartitionNames::ParseName(std::string_view name) const {
  const std::string path = PathOfName(name);
  const std::vector<std::string_view> segments = Split(path, '/');
  Partition partition;
  for (std::size_t level = 0; level < depth() && segments.size() == depth() && !segments[level].empty();
       ++level) {
    std::optional<Value> value = ParseSegment(level, segments[level]);
    if (!value) break;
    partition.push_back(std::move(*value));
  }
  if (partition.size() != depth()) {
    Fail(ErrorCode::kCorrupt, "The catalog holds a partition {}, which does not fit the partition keys ({}).",
         Excerpt(name), Join(FieldNames(keys_), ", "));
  }
  return partition;
}

Value PartitionNames::ParseText(std::size_t level, std::string_view text) const {
  const Field& key = keys_[level];
  if (text == default_name_ || text == kHiveNull) return {};
  // A number of fewer than five digits is more likely a typo than a day number.
  const bool typed_date =
      key.type.kind == TypeKind::kDate && (text.size() < 5 || !ParseNumber<std::uint32_t>(text));
  std::optional<Value> value = typed_date ? ParseValue(key.type, text) : ParsePartitionValue(key.type, text);
  if (!value) {
    Fail(ErrorCode::kInvalidArgument, "{} is not a value of the partition key '{}' ({}).{}", Excerpt(text),
         key.name, key.type.ToString(),
         key.type.kind == TypeKind::kDate ? " Write dates as 2026-05-01." : "");
  }
  return std::move(*value);
}

}  // namespace lochan
