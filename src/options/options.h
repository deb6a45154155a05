#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <map>
#include <set>
#include <string>
#include <string_view>

namespace lochan {

enum class OptionType : std::uint8_t {
  kBoolean,
  kInteger,
  kSize,      ///< Bytes: `256 mb`.
  kDuration,  ///< Milliseconds: `30 s`.
  kChoice,
  kText,
  kSecret,  ///< Text that is never shown.
};

/// Where an option may be set.
enum class OptionScope : std::uint8_t {
  kLayout,      ///< On a table. It says what the stored files mean, so a session cannot override it.
  kTable,       ///< On a table, or on a session, where it overrides every table's.
  kSession,     ///< On a session.
  kConnection,  ///< When connecting.
};

/// Declares an option. Its parsing, error messages and entry in the reference page all come from here.
struct OptionInfo {
  std::string_view key;
  OptionType type;
  OptionScope scope;
  std::string_view default_value;  ///< Empty if the help says what happens when it is not set.
  std::string_view help;
  std::int64_t min = 0;
  std::int64_t max = std::numeric_limits<std::int64_t>::max();
  std::string_view choices;                 ///< Separated by spaces.
  std::array<std::string_view, 3> aliases;  ///< Other keys for the same option, in falling priority.
};

/// Option values by key, as text.
class Options {
 public:
  using Map = std::map<std::string, std::string, std::less<>>;

  Options() = default;
  explicit Options(Map values) : values_(std::move(values)) {}

  const Map& values() const { return values_; }

  /// Refuses an unknown key and a bad value. Removes any value stored under the option's other keys.
  void Set(std::string_view key, std::string_view value);
  void Unset(const OptionInfo& option);

  /// These options, overridden by those of `session` that a session may set.
  Options OverriddenBy(const Options& session) const;

  /// The options of one column, with each key `fields.<column>.x` rewritten to its declared form,
  /// `fields.*.x`.
  Options OfColumn(std::string_view column) const;

  /// The buckets and accounts that have options of their own, as `s3.bucket.NAME.` or `azure.account.NAME.`.
  std::set<std::string> BucketScopes() const;
  /// These options, overridden by those of one such scope.
  Options InScope(std::string_view scope) const;

  bool Has(const OptionInfo& option) const { return Find(option) != nullptr; }
  /// Whether the option is set to `choice`. Unlike Text(), it does not throw if the stored value is unknown.
  bool Is(const OptionInfo& option, std::string_view choice) const;
  bool Flag(const OptionInfo& option) const;
  /// An integer, a size in bytes or a duration in milliseconds.
  std::int64_t Number(const OptionInfo& option) const;
  /// Text as given, or a choice in lower case.
  std::string Text(const OptionInfo& option) const;

 private:
  const std::string* Find(const OptionInfo& option) const;

  Map values_;
};

/// The option with this key or alias, or null.
const OptionInfo* LookUpOption(std::string_view key);

/// Whether only Paimon snapshot tables have the option.
bool IsPaimonOption(const OptionInfo& option);
/// The same for Iceberg tables.
bool IsIcebergOption(const OptionInfo& option);

/// The column in a key of the form `fields.<column>.x`; else empty.
std::string_view ColumnInKey(std::string_view key);

/// The option with this key or alias. Throws, suggesting a key, if there is none.
const OptionInfo& FindOption(std::string_view key);

/// The reference page for all options, in Markdown.
std::string OptionReference();

}  // namespace lochan
