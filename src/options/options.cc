#include "options/options.h"

#include <algorithm>
#include <span>

#include "base/errors.h"
#include "base/text.h"
#include "options/catalog_options.h"
#include "options/history_options.h"
#include "options/hive_options.h"
#include "options/iceberg_options.h"
#include "options/paimon_options.h"
#include "options/rest_options.h"

namespace lochan {
namespace {

struct Unit {
  std::string_view names;
  std::int64_t factor;
};

constexpr std::array<Unit, 5> kSizeUnits = {{{" b bytes", 1},
                                             {"k kb kib", 1 << 10},
                                             {"m mb mib", 1 << 20},
                                             {"g gb gib", 1 << 30},
                                             {"t tb tib", std::int64_t{1} << 40}}};
constexpr std::array<Unit, 5> kTimeUnits = {{{" ms milli millis millisecond milliseconds", 1},
                                             {"s sec secs second seconds", 1000},
                                             {"m min minute minutes", 60'000},
                                             {"h hour hours", 3'600'000},
                                             {"d day days", 86'400'000}}};

// Whether `word` is one of the space-separated `words`.
bool HasWord(std::string_view words, std::string_view word) {
  return std::ranges::contains(Split(words, ' '), word);
}

std::optional<std::int64_t> ParseQuantity(std::string_view text, std::span<const Unit> units) {
  const std::size_t digits = std::min(text.find_first_not_of("0123456789."), text.size());
  const std::optional<double> amount = ParseNumber<double>(text.substr(0, digits));
  const std::string name = Lower(Trim(text.substr(digits)));
  const auto unit = std::ranges::find_if(units, [&](const Unit& u) { return HasWord(u.names, name); });
  if (!amount || unit == units.end()) return std::nullopt;
  const double total = *amount * static_cast<double>(unit->factor);
  return total < 9e18 ? std::optional(static_cast<std::int64_t>(total)) : std::nullopt;
}

std::string FormatLimit(const OptionInfo& option, std::int64_t value) {
  if (option.type == OptionType::kSize) return FormatBytes(value);
  return std::to_string(value) + (option.type == OptionType::kDuration ? " ms" : "");
}

// Describes the values that the option accepts, for error messages and the reference page.
std::string Accepted(const OptionInfo& option) {
  std::string bounds;
  if (option.max != OptionInfo().max) {
    bounds = Format(" from {} to {}", FormatLimit(option, option.min), FormatLimit(option, option.max));
  } else if (option.min > 0) {
    bounds = Format(" of at least {}", FormatLimit(option, option.min));
  }
  switch (option.type) {
    case OptionType::kBoolean:
      return "true or false";
    case OptionType::kInteger:
      return "a whole number" + bounds;
    case OptionType::kSize:
      return "a size" + bounds;
    case OptionType::kDuration:
      return "a duration" + bounds;
    case OptionType::kChoice: {
      const std::vector<std::string_view> choices = Split(option.choices, ' ');
      std::vector<std::string> quoted;
      std::ranges::transform(choices, std::back_inserter(quoted), QuoteString);
      return Join(quoted, ", ");
    }
    default:
      return "text";
  }
}

[[noreturn]] void Refuse(const OptionInfo& option, std::string_view value) {
  Fail(ErrorCode::kInvalidArgument, "Option '{}' cannot be {}. It takes {}{}.", option.key, Excerpt(value),
       option.type == OptionType::kChoice ? "one of: " : "", Accepted(option));
}

std::int64_t ToNumber(const OptionInfo& option, std::string_view value) {
  const std::string_view text = Trim(value);
  std::optional<std::int64_t> number;
  if (option.type == OptionType::kInteger) {
    number = ParseNumber<std::int64_t>(text);
  } else {
    number = ParseQuantity(text, option.type == OptionType::kSize ? kSizeUnits : kTimeUnits);
  }
  if (!number || *number < option.min || *number > option.max) Refuse(option, value);
  return *number;
}

bool ToFlag(const OptionInfo& option, std::string_view value) {
  const std::string text = Lower(Trim(value));
  if (text != "true" && text != "false") Refuse(option, value);
  return text == "true";
}

std::string ToText(const OptionInfo& option, std::string_view value) {
  if (option.type != OptionType::kChoice) return std::string(value);
  std::string text = Lower(Trim(value));
  if (!HasWord(option.choices, text)) Refuse(option, value);
  return text;
}

const std::vector<const OptionInfo*>& AllOptions() {
  static const std::vector<const OptionInfo*> all = [] {
    std::vector<const OptionInfo*> options(option::kGeneralOptions.begin(), option::kGeneralOptions.end());
    std::ranges::copy(option::kStoreOptions, std::back_inserter(options));
    std::ranges::copy(option::kPaimonOptions, std::back_inserter(options));
    std::ranges::copy(option::kIcebergOptions, std::back_inserter(options));
    std::ranges::copy(option::kHistoryOptions, std::back_inserter(options));
    std::ranges::copy(option::kCatalogOptions, std::back_inserter(options));
    std::ranges::copy(option::kRestOptions, std::back_inserter(options));
    std::ranges::copy(option::kHiveOptions, std::back_inserter(options));
    return options;
  }();
  return all;
}

// `s3.bucket.logs.endpoint` is the option `s3.endpoint` in the scope `s3.bucket.logs.`.
struct ScopedKey {
  std::string_view scope;
  const OptionInfo& option;
};

std::optional<ScopedKey> SplitScopedKey(std::string_view key) {
  for (const std::string_view start : {"s3.bucket.", "gcs.bucket.", "azure.account."}) {
    if (!key.starts_with(start)) continue;
    // A bucket's name may have dots.
    for (std::size_t dot = key.find('.', start.size()); dot != std::string_view::npos;
         dot = key.find('.', dot + 1)) {
      const std::string plain = Format("{}{}", Split(start, '.')[0], key.substr(dot));
      for (const OptionInfo* option : option::kStoreOptions) {
        if (option->key == plain || std::ranges::contains(option->aliases, plain))
          return ScopedKey{key.substr(0, dot + 1), *option};
      }
    }
  }
  return std::nullopt;
}

// The key under which an option is declared. Keys that hold a header's, a column's or a bucket's name share
// one declaration.
std::string DeclaredKey(std::string_view key) {
  if (const std::optional<ScopedKey> scoped = SplitScopedKey(key)) return std::string(scoped->option.key);
  for (const OptionInfo* family : {&option::kHeader, &option::kConstraint, &option::kColumnMetricsMode}) {
    if (key.starts_with(family->key.substr(0, family->key.size() - 1))) return std::string(family->key);
  }
  return ColumnInKey(key).empty() ? std::string(key) : Format("fields.*{}", key.substr(key.rfind('.')));
}

}  // namespace

std::string_view ColumnInKey(std::string_view key) {
  constexpr std::string_view kStart = "fields.";
  const std::size_t end = key.rfind('.');
  return key.starts_with(kStart) && end > kStart.size() ? key.substr(kStart.size(), end - kStart.size()) : "";
}

const OptionInfo* LookUpOption(std::string_view key) {
  const std::string declared = DeclaredKey(key);
  for (const OptionInfo* option : AllOptions()) {
    if (option->key == declared || (!key.empty() && std::ranges::contains(option->aliases, key)))
      return option;
  }
  return nullptr;
}

bool IsPaimonOption(const OptionInfo& option) {
  return std::ranges::contains(option::kPaimonOptions, &option);
}

bool IsIcebergOption(const OptionInfo& option) {
  return std::ranges::contains(option::kIcebergOptions, &option);
}

const OptionInfo& FindOption(std::string_view key) {
  if (const OptionInfo* option = LookUpOption(key)) return *option;
  std::vector<std::string> keys;
  for (const OptionInfo* option : AllOptions()) keys.emplace_back(option->key);
  // After a mistyped `=`, the rest may be a secret.
  if (const std::size_t end = key.find_first_of(": "); end != std::string_view::npos)
    Fail(ErrorCode::kInvalidArgument, "An option is written KEY=VALUE, but another sign follows {}.",
         Excerpt(key.substr(0, end)));
  Fail(ErrorCode::kInvalidArgument, "lochan has no option {}.{} `lochan options` lists them all.",
       Excerpt(key), Suggest(DeclaredKey(key), keys));
}

Options Options::OfColumn(std::string_view column) const {
  Options result;
  for (const auto& [key, value] : values_) {
    if (ColumnInKey(key) == column) result.values_.emplace(DeclaredKey(key), value);
  }
  return result;
}

std::set<std::string> Options::BucketScopes() const {
  std::set<std::string> scopes;
  for (const auto& [key, value] : values_) {
    if (const std::optional<ScopedKey> scoped = SplitScopedKey(key)) scopes.emplace(scoped->scope);
  }
  return scopes;
}

Options Options::InScope(std::string_view scope) const {
  using namespace option;
  Options own;
  for (const auto& [key, value] : values_) {
    if (const std::optional<ScopedKey> scoped = SplitScopedKey(key); scoped && scoped->scope == scope)
      own.Set(scoped->option.key, value);
  }
  using Group = std::initializer_list<const OptionInfo*>;
  const auto has_any = [&](Group group) {
    return std::ranges::any_of(group, [&](const OptionInfo* option) { return own.Has(*option); });
  };
  Options result = *this;
  const auto unset = [&](Group group) {
    for (const OptionInfo* option : group) result.Unset(*option);
  };
  // The options of a group make sense only together, so a scope that has one of them inherits none.
  for (const Group group :
       {Group{&kS3AccessKey, &kS3SecretKey, &kS3SessionToken, &kS3Profile}, Group{&kS3Role, &kS3ExternalId},
        Group{&kS3Encryption, &kS3EncryptionKey}, Group{&kGcsCredentials, &kGcsAccessKey, &kGcsSecretKey},
        Group{&kAzureKey, &kAzureSas}}) {
    if (has_any(group)) unset(group);
  }
  if (has_any({&kS3AccessKey, &kS3Profile})) unset({&kS3Role, &kS3ExternalId});
  // Another endpoint may be another party's, so it gets none of the general secrets.
  if (has_any({&kS3Endpoint, &kGcsEndpoint, &kAzureEndpoint})) {
    if (!has_any({&kS3AccessKey, &kS3Profile, &kS3Role, &kGcsCredentials, &kGcsAccessKey, &kAzureKey,
                  &kAzureSas, &kAzureConnection}))
      Fail(ErrorCode::kInvalidArgument,
           "'{}endpoint' is not given the general credentials. Set that scope's own keys or profile too.",
           scope);
    unset({&kS3Encryption, &kS3EncryptionKey});
  }
  if (scope.starts_with("azure.")) {
    const std::string_view account = Split(scope, '.')[2];
    if (own.Has(kAzureConnection) || (Has(kAzureAccount) && Text(kAzureAccount) != account))
      unset({&kAzureKey, &kAzureSas, &kAzureEndpoint, &kAzureConnection});
    result.Set(kAzureAccount.key, account);
  }
  for (const auto& [key, value] : own.values_) result.Set(key, value);
  return result;
}

void Options::Set(std::string_view key, std::string_view value) {
  const OptionInfo& option = FindOption(key);
  switch (option.type) {
    case OptionType::kBoolean:
      ToFlag(option, value);
      break;
    case OptionType::kInteger:
    case OptionType::kSize:
    case OptionType::kDuration:
      ToNumber(option, value);
      break;
    default:
      ToText(option, value);
  }
  if (!SplitScopedKey(key)) Unset(option);
  values_.insert_or_assign(std::string(key), std::string(value));
}

void Options::Unset(const OptionInfo& option) {
  std::erase_if(values_, [&](const auto& entry) {
    return entry.first == option.key || std::ranges::contains(option.aliases, entry.first);
  });
}

Options Options::OverriddenBy(const Options& session) const {
  Options result = *this;
  for (const auto& [key, value] : session.values_) {
    const OptionScope scope = FindOption(key).scope;
    if (scope == OptionScope::kTable || scope == OptionScope::kSession) result.Set(key, value);
  }
  return result;
}

const std::string* Options::Find(const OptionInfo& option) const {
  if (const auto found = values_.find(option.key); found != values_.end()) return &found->second;
  for (const std::string_view alias : option.aliases) {
    if (const auto found = values_.find(alias); !alias.empty() && found != values_.end())
      return &found->second;
  }
  return nullptr;
}

bool Options::Is(const OptionInfo& option, std::string_view choice) const {
  return Has(option) && EqualsIgnoreCase(Trim(*Find(option)), choice);
}

bool Options::Flag(const OptionInfo& option) const {
  const std::string* value = Find(option);
  return ToFlag(option, value != nullptr ? *value : option.default_value);
}

std::int64_t Options::Number(const OptionInfo& option) const {
  const std::string* value = Find(option);
  return ToNumber(option, value != nullptr ? *value : option.default_value);
}

std::string Options::Text(const OptionInfo& option) const {
  const std::string* value = Find(option);
  return value != nullptr ? ToText(option, *value) : std::string(option.default_value);
}

std::string OptionReference() {
  struct Section {
    OptionScope scope;
    std::string_view title;
    std::string_view where;
    bool paimon = false;
    bool iceberg = false;
  };
  constexpr std::array<Section, 8> kSections = {{
      {OptionScope::kLayout, "Table layout", "Set in `TBLPROPERTIES`. They say what the stored files mean."},
      {OptionScope::kTable, "Table behaviour",
       "Set in `TBLPROPERTIES`. `SET` and `-o` override them for a session."},
      {OptionScope::kLayout, "Paimon table layout",
       "Set in the `TBLPROPERTIES` of a Paimon table. In a key, `*` stands for a column's name.", true},
      {OptionScope::kTable, "Paimon table behaviour",
       "Set in the `TBLPROPERTIES` of a Paimon table. `SET` and `-o` override them for a session.", true},
      {OptionScope::kLayout, "Iceberg table layout", "Set in the `TBLPROPERTIES` of an Iceberg table.", false,
       true},
      {OptionScope::kTable, "Iceberg table behaviour",
       "Set in the `TBLPROPERTIES` of an Iceberg table. `SET` and `-o` override them for a session.", false,
       true},
      {OptionScope::kSession, "Session", "Set with `SET` or `-o`."},
      {OptionScope::kConnection, "Connection",
       "Set with `-o`. For one bucket or account, write `s3.bucket.NAME.endpoint`, "
       "`gcs.bucket.NAME.endpoint` or `azure.account.NAME.endpoint`, and so on."},
  }};
  std::string page =
      "# Options\n\n`lochan options` prints this page. An option that is not listed here is refused.\n"
      "Sizes are written as `256 mb` and durations as `30 s`.\n";
  for (const Section& section : kSections) {
    page += Format("\n## {}\n\n{}\n\n| Option | Takes | Default | Meaning |\n|---|---|---|---|\n",
                   section.title, section.where);
    for (const OptionInfo* option : AllOptions()) {
      if (option->scope != section.scope || IsPaimonOption(*option) != section.paimon ||
          IsIcebergOption(*option) != section.iceberg)
        continue;
      std::string names = Format("`{}`", option->key);
      for (const std::string_view alias : option->aliases) {
        if (!alias.empty()) names += Format(", `{}`", alias);
      }
      page +=
          Format("| {} | {} | {} | {} |\n", names, Accepted(*option),
                 option->default_value.empty() ? "" : Format("`{}`", option->default_value), option->help);
    }
  }
  return page;
}

}  // namespace lochan
