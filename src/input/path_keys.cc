#include "input/path_keys.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/errors.h"
#include "base/text.h"
#include "options/option_list.h"
#include "schema/value_text.h"
#include "storage/path.h"
#include "table/files/null_directories.h"

namespace lochan {
namespace {

using Terms = std::vector<std::pair<std::string, std::string>>;

// The `key=value` pairs in a path's directories; of a repeated key, the innermost. Directories shared with
// `working_directory` are skipped, since a relative pattern does not name them.
Terms TermsOf(std::string_view path, const std::vector<std::string_view>& working_directory) {
  const std::vector<std::string_view> names = Split(ParentOf(path), '/');
  Terms terms;
  for (auto name = std::ranges::mismatch(names, working_directory).in1; name != names.end(); ++name) {
    const std::size_t equals = name->find('=');
    if (equals == 0 || equals == std::string_view::npos) continue;
    const std::string key = UnescapePathName(name->substr(0, equals));
    std::erase_if(terms, [&](const auto& term) { return EqualsIgnoreCase(term.first, key); });
    terms.emplace_back(key, UnescapePathName(name->substr(equals + 1)));
  }
  return terms;
}

// The value must turn back into the text, so that 007 stays a code.
bool IsSpelledAs(const DataType& type, const std::string& text) {
  const std::optional<Value> value = ParseValue(type, text);
  if (!value) return false;
  return type.is_timestamp() ? text.contains(':') && HasOffset(text) == (type.kind == TypeKind::kTimestampLtz)
                             : FormatValue(type, *value) == text;
}

// Chooses a key's type. `texts` has the key's value for each file; the values that stand for null are reset.
DataType TypeOfKey(std::vector<std::optional<std::string>>& texts, const std::vector<FileInfo>& files,
                   const std::shared_ptr<Storage>& storage, const Context& context) {
  const bool has_hive_null = std::ranges::contains(texts, std::string(kHiveNull));
  std::vector<FileInfo> named_null;
  std::set<std::string> distinct;
  for (std::size_t i = 0; i < texts.size(); ++i) {
    if (texts[i] == kHiveNull || (texts[i] == option::kDefaultPartitionName.default_value && !has_hive_null))
      texts[i].reset();
    if (texts[i] == kDuckDbNull) {
      named_null.push_back(files[i]);
    } else if (texts[i]) {
      distinct.insert(*texts[i]);
    }
  }
  if (StandForNull(storage, named_null, has_hive_null, context)) {
    std::ranges::replace(texts, std::string(kDuckDbNull), std::optional<std::string>());
  } else if (!named_null.empty()) {
    return {};
  }
  using enum TypeKind;
  for (const DataType& type :
       {DataType{kBigInt}, DataType{kDate}, DataType{kTimestamp, 6}, DataType{kTimestampLtz, 6}}) {
    if (!distinct.empty() && std::ranges::all_of(distinct, std::bind_front(IsSpelledAs, type))) return type;
  }
  return {};
}

}  // namespace

PathKeys PathKeys::Find(const std::string& pattern, const std::vector<FileInfo>& files,
                        const std::shared_ptr<Storage>& storage, const Context& context) {
  const bool is_relative = !pattern.starts_with('/') && !pattern.contains(":/");
  const std::string working_directory = is_relative ? NormalizeLocation(".") : "";
  std::vector<Terms> terms;
  std::map<std::string, std::size_t> counts;
  for (const FileInfo& file : files) {
    for (const auto& [key, text] : terms.emplace_back(TermsOf(file.path, Split(working_directory, '/'))))
      ++counts[key];
  }
  for (const auto& [key, count] : counts) {
    if (count < files.size())
      context.Warn(Format("Only some files of {} are in a directory of the key {}, so it is no column.",
                          pattern, Excerpt(key)));
  }

  PathKeys keys{.values = std::vector<Partition>(files.size())};
  for (const auto& [key, first_text] : terms.at(0)) {
    if (counts[key] < files.size()) continue;
    std::vector<std::optional<std::string>> texts;
    for (const Terms& own : terms)
      texts.emplace_back(std::ranges::find(own, key, &Terms::value_type::first)->second);
    const DataType& type = keys.fields.emplace_back(key, TypeOfKey(texts, files, storage, context)).type;
    for (std::size_t i = 0; i < files.size(); ++i) {
      if (!IsUtf8(key) || !IsUtf8(texts[i].value_or("")))
        Fail(ErrorCode::kCorrupt, "Cannot read {}: the name of a directory is not UTF-8. Rename it.",
             files[i].path);
      keys.values[i].push_back(texts[i] ? ParseValue(type, *texts[i]).value() : Value());
    }
  }
  return keys;
}

void PathKeys::Remove(std::size_t level) {
  fields.erase(fields.begin() + static_cast<std::ptrdiff_t>(level));
  for (Partition& own : values) own.erase(own.begin() + static_cast<std::ptrdiff_t>(level));
}

}  // namespace lochan
