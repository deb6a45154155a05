#include "options/profiles.h"

#include <boost/property_tree/ini_parser.hpp>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "base/errors.h"
#include "base/process.h"
#include "base/text.h"
#include "options/options.h"

namespace lochan {
namespace {

std::string VariableOr(const char* name, const std::string& otherwise) {
  const std::string value = Environment(name);
  return value.empty() ? otherwise : value;
}

boost::property_tree::ptree ReadSections(const std::string& path) {
  std::ifstream file(path);
  if (!file) {
    Fail(ErrorCode::kInvalidArgument,
         "Cannot read the profiles in {}: {}. Create that file, or name another with LOCHAN_CONFIG.", path,
         std::strerror(errno));
  }
  if (file.peek() == 0xEF) file.ignore(3);  // A byte order mark.
  boost::property_tree::ptree sections;
  try {
    boost::property_tree::read_ini(file, sections);
  } catch (const boost::property_tree::ini_parser_error& problem) {
    Fail(ErrorCode::kInvalidArgument, "Line {} of {} is wrong: {}. Write [name], then lines of key = value.",
         problem.line(), path, problem.message());
  }
  return sections;
}

std::string Unquoted(const std::string& value) {
  const bool is_quoted =
      value.size() > 1 && value.front() == value.back() && (value[0] == '"' || value[0] == '\'');
  return is_quoted ? value.substr(1, value.size() - 2) : value;
}

std::string PathFrom(const std::string& file, const std::string& path) {
  if (path.starts_with("~/")) return VariableOr("HOME", "~") + path.substr(1);
  return (std::filesystem::absolute(file).parent_path() / path).lexically_normal();
}

}  // namespace

Profile ReadProfile(const std::string& name) {
  const std::string path =
      VariableOr("LOCHAN_CONFIG", VariableOr("XDG_CONFIG_HOME", VariableOr("HOME", "~") + "/.config") +
                                      "/lochan/profiles.ini");
  const boost::property_tree::ptree sections = ReadSections(path);
  std::vector<std::string> names;
  for (const auto& [key, section] : sections) {
    if (section.empty())
      Fail(ErrorCode::kInvalidArgument, "{} has a setting before its first [name]. Move it into a profile.",
           path);
    names.push_back(key);
  }
  const auto found = sections.find(name);
  if (found == sections.not_found()) {
    Fail(ErrorCode::kInvalidArgument, "There is no profile {} in {}. Choose from: {}.", Excerpt(name), path,
         names.empty() ? "none" : JoinSome(names, 20));
  }

  Profile profile;
  for (const auto& [key, value] : found->second) {
    // What stands before the first `=` of such a line may hold a secret.
    if (key.find_first_of(": \t") != std::string::npos) {
      Fail(ErrorCode::kInvalidArgument,
           "In the profile {} of {}, the line that starts with {} is wrong. Write key = value.", name, path,
           Excerpt(key.substr(0, key.find_first_of(": \t"))));
    }
    const std::string folded = Lower(key);
    const bool is_secret = LookUpOption(key) != nullptr && LookUpOption(key)->type == OptionType::kSecret;
    if (!is_secret && Unquoted(value.data()) == value.data() &&
        (value.data().contains(" #") || value.data().contains(" ;"))) {
      Fail(ErrorCode::kInvalidArgument,
           "In the profile {} of {}, {} seems to end in a comment. Put that on its own line, or the value in "
           "quotes.",
           name, path, key);
    }
    std::string& setting = folded == "warehouse" ? profile.warehouse
                           : folded == "catalog" ? profile.catalog
                                                 : profile.options[key];
    setting = Unquoted(value.data());
  }
  // To a REST catalog, the warehouse is a name.
  const bool is_rest = profile.catalog.starts_with("http") || profile.catalog.starts_with("iceberg+");
  if (!profile.warehouse.empty() && !profile.warehouse.contains(':') && !is_rest)
    profile.warehouse = PathFrom(path, profile.warehouse);
  if (constexpr std::string_view kSqlite = "sqlite:"; profile.catalog.starts_with(kSqlite))
    profile.catalog = std::string(kSqlite) + PathFrom(path, profile.catalog.substr(kSqlite.size()));
  return profile;
}

}  // namespace lochan
