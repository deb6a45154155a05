#include "table/partition_spec.h"

#include <algorithm>

#include "base/errors.h"
#include "base/text.h"
#include "options/option_list.h"
#include "schema/value_text.h"

namespace lochan {
namespace {

// A separator ends a value only where a key and `=` follow, so that values can hold commas and slashes.
PartitionSpec SplitPartition(const std::vector<Field>& keys, std::string_view text, char separator) {
  PartitionSpec spec;
  for (const std::string_view piece : Split(text, separator)) {
    const std::size_t equals = piece.find('=');
    const std::string key(Trim(piece.substr(0, equals)));
    if (spec.empty() ||
        (equals != std::string_view::npos && (FindField(keys, key) >= 0 || spec.size() < keys.size()))) {
      spec.push_back({key, equals != std::string_view::npos, std::string(piece.substr(equals + 1))});
    } else {
      *spec.back().value += separator + std::string(piece);
    }
  }
  for (PartitionTerm& term : spec) term.value = Trim(*term.value);
  return spec;
}

}  // namespace

bool HasUnfilledVariable(std::string_view text) {
  const auto has = [&](std::string_view open, std::string_view close) {
    return text.find(close, text.find(open)) != std::string_view::npos;
  };
  return has("${", "}") || has("{{", "}}");
}

void RefuseUnfilledVariable(std::string_view what, std::string_view text) {
  if (!HasUnfilledVariable(text)) return;
  Fail(ErrorCode::kInvalidArgument,
       "{} is {}, which holds a variable that nothing has filled in. Pass --var NAME=VALUE, and "
       "write :NAME without quotes.",
       what, Excerpt(text));
}

BoundSpec::BoundSpec(const WritableTable& table, const PartitionSpec& spec) : values(table.names().depth()) {
  const std::vector<Field>& keys = table.names().keys();
  std::vector<bool> named(keys.size());
  for (const PartitionTerm& term : spec) {
    if (keys.empty())
      Fail(ErrorCode::kInvalidArgument, "{} has no partitions. Leave out PARTITION.", table.name());
    const int level = FindField(keys, term.key);
    if (level < 0) {
      Fail(ErrorCode::kInvalidArgument, "{} is not a partition key of {}. Its keys are: {}.",
           Excerpt(term.key), table.name(), Join(FieldNames(keys), ", "));
    }
    if (named[level])
      Fail(ErrorCode::kInvalidArgument, "The partition key '{}' is named twice. Name it once.", term.key);
    named[level] = true;
    if (term.value && Trim(*term.value).empty() &&
        !(table.may_have_blank_keys() && keys[level].type.is_text())) {
      Fail(ErrorCode::kInvalidArgument,
           "The partition key '{0}' cannot be blank, since that would name the null partition. If you mean "
           "that one, write {0} = NULL.",
           keys[level].name);
    }
    // Rows' instants are read in the session's time zone, so a bare time could name another partition than
    // theirs.
    if (term.value && keys[level].type.kind == TypeKind::kTimestampLtz && !HasOffset(*term.value)) {
      Fail(ErrorCode::kInvalidArgument,
           "The partition key '{}' is an instant. Give its offset, as in '2026-05-01 10:00:00Z'.",
           keys[level].name);
    }
    has_bare_key = has_bare_key || !term.has_value;
    if (term.has_value) values[level] = term.value ? table.names().ParseText(level, *term.value) : Value();
  }
  // An existing partition whose value looks like an unfilled variable is accepted, so that it can at least be
  // dropped.
  for (const PartitionTerm& term : spec) {
    if (term.value && HasUnfilledVariable(*term.value) && table.Partitions({values}).empty())
      RefuseUnfilledVariable(Format("The partition key '{}'", term.key), *term.value);
  }
}

Partition BoundSpec::Prefix(const WritableTable& table) const {
  Partition prefix;
  for (std::size_t level = 0; level < values.size(); ++level) {
    const std::optional<Value>& value = values[level];
    if (!value) continue;
    if (prefix.size() < level) {
      const std::vector<Field>& keys = table.names().keys();
      Fail(ErrorCode::kInvalidArgument,
           "PARTITION gives a value for '{}' but none for '{}', which comes before it in {}. Give values for "
           "a leading run of: {}.",
           keys[level].name, keys[prefix.size()].name, table.name(), Join(FieldNames(keys), ", "));
    }
    prefix.push_back(*value);
  }
  return prefix;
}

bool BoundSpec::is_whole() const {
  return std::ranges::all_of(values, [](const auto& value) { return value.has_value(); });
}

Partition BoundSpec::Whole(const WritableTable& table) const {
  if (!is_whole()) {
    Fail(ErrorCode::kInvalidArgument, "A partition of {} needs a value for each of its keys: {}.",
         table.name(), Join(FieldNames(table.names().keys()), ", "));
  }
  return Prefix(table);
}

void BoundSpec::RequireValues() const {
  if (has_bare_key)
    Fail(ErrorCode::kInvalidArgument,
         "Each key in PARTITION needs a value here. Leave a key out to take all its values.");
}

static std::vector<BoundSpec> ParseSpecs(const WritableTable& table, const std::vector<std::string>& texts) {
  const std::vector<Field>& keys = table.names().keys();
  RequirePartitions(table);
  if (texts.empty())
    Fail(ErrorCode::kInvalidArgument, "Name at least one partition of {}, as {}=VALUE.", table.name(),
         Join(FieldNames(keys), "=VALUE,"));
  std::vector<BoundSpec> specs;
  for (const std::string& text : texts) {
    if (!text.contains('='))
      Fail(ErrorCode::kInvalidArgument, "{} is not a partition. Write it as {}=VALUE.", Excerpt(text),
           Join(FieldNames(keys), "=VALUE,"));
    PartitionSpec spec = SplitPartition(keys, text, '/');
    if (!std::ranges::equal(spec, keys, {}, &PartitionTerm::key, &Field::name) || keys.size() == 1)
      spec = SplitPartition(keys, text, ',');
    if (std::ranges::any_of(spec, [](const PartitionTerm& term) { return term.value->empty(); })) {
      Fail(ErrorCode::kInvalidArgument, "A value in {} cannot be blank. The null partition's is {}.",
           Excerpt(text), table.options().Text(option::kDefaultPartitionName));
    }
    // SHOW PARTITIONS prints escaped values. A value is taken as escaped only if escaping its plain form
    // gives exactly that value.
    for (PartitionTerm& term : spec) {
      const std::string plain = UnescapePathName(*term.value);
      const int level = FindField(keys, term.key);
      if (EscapePathName(plain) == *term.value) term.value = plain;
      if (plain.size() > 1 && plain.starts_with('\'') && text.contains('\'')) {
        table.context().Warn(Format("The quotes in {} are taken as part of the value.", Excerpt(text)));
      }
      if (level >= 0 && !keys[level].type.is_text() && EqualsIgnoreCase(plain, "NULL")) term.value.reset();
      if (level >= 0 && keys[level].type.kind == TypeKind::kTimestampLtz && plain.contains(':') &&
          !HasOffset(plain))
        term.value = plain + "Z";
    }
    specs.emplace_back(table, spec);
  }
  return specs;
}

std::vector<Partition> ParsePartitions(const WritableTable& table, const std::vector<std::string>& texts) {
  if (texts.empty() && table.names().keys().empty()) return {Partition()};
  std::vector<Partition> partitions;
  for (const BoundSpec& spec : ParseSpecs(table, texts)) partitions.push_back(spec.Whole(table));
  return partitions;
}

std::vector<Partition> ParseLeadingKeys(const WritableTable& table, const std::vector<std::string>& texts) {
  if (texts.empty()) return {Partition()};
  std::vector<Partition> partitions;
  for (const BoundSpec& spec : ParseSpecs(table, texts)) partitions.push_back(spec.Prefix(table));
  return partitions;
}

std::vector<Partition> PartitionsUnder(const WritableTable& table, const Partition& leading) {
  if (leading.size() == table.names().depth()) return {leading};
  PartitionPattern pattern(leading.begin(), leading.end());
  pattern.resize(table.names().depth());
  return table.Partitions({pattern});
}

std::vector<Partition> ParsePartitionList(const WritableTable& table, std::string_view list) {
  std::vector<std::string> texts;
  for (const std::string_view text : Split(list, ';')) {
    if (!Trim(text).empty()) texts.emplace_back(text);
  }
  if (texts.empty()) return ParsePartitions(table, texts);
  std::vector<Partition> partitions;
  for (const std::string& text : texts) {
    const std::vector<Partition> under = PartitionsUnder(table, ParseLeadingKeys(table, {text})[0]);
    if (under.empty())
      Fail(ErrorCode::kNotFound, "{} has no partition under {}. SHOW PARTITIONS lists them.", table.name(),
           Excerpt(text));
    partitions.insert(partitions.end(), under.begin(), under.end());
  }
  return partitions;
}

void FailNoSuchPartition(const WritableTable& table, const Partition& values) {
  Fail(ErrorCode::kNotFound, "{} has no partition {}. SHOW PARTITIONS lists them.", table.name(),
       table.names().Display(values));
}

bool Fits(const Partition& partition, const PartitionPattern& pattern) {
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    if (pattern[i] && Compare(*pattern[i], partition[i]) != 0) return false;
  }
  return true;
}

void RequirePartitions(const WritableTable& table) {
  if (table.names().depth() == 0 && table.is_partitioned()) {
    Fail(ErrorCode::kInvalidArgument,
         "{0} is partitioned by {1}, and by no plain column. Choose its rows with WHERE in a DELETE or a "
         "query; "
         "{0}$partitions lists the partitions.",
         table.name(), table.schema().partition_terms[0].ToSql());
  }
  if (table.names().depth() == 0)
    Fail(ErrorCode::kInvalidArgument, "{} has no partitions. It was created without PARTITIONED BY.",
         table.name());
}

}  // namespace lochan
