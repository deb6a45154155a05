#pragma once

#include <map>
#include <string>

namespace lochan {

/// A section of the user's configuration file. It may hold secrets.
struct Profile {
  std::string warehouse;
  std::string catalog;
  std::map<std::string, std::string> options;
};

/// Reads the section `name` of the file that LOCHAN_CONFIG names, or else of `~/.config/lochan/profiles.ini`.
/// Relative paths in it start from the file's directory. No message quotes a value.
Profile ReadProfile(const std::string& name);

}  // namespace lochan
