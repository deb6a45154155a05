#include "storage/path.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "base/errors.h"
#include "base/text.h"
#include "storage/pvfs.h"
#include "storage/stores.h"

namespace lochan {
namespace {

std::string NormalizeLocal(std::string path) {
  if (const char* home = std::getenv("HOME"); home != nullptr && path.starts_with("~/"))
    path.replace(0, 1, home);
  // Links are resolved, so that two names of one directory compare equal.
  std::error_code problem;
  const std::filesystem::path absolute = std::filesystem::absolute(path, problem);
  std::string result = problem ? "" : std::filesystem::weakly_canonical(absolute, problem).string();
  if (problem) Fail(ErrorCode::kIo, "Cannot use the location {}: {}.", path, problem.message());
  if (result.size() > 1 && result.ends_with('/')) result.pop_back();
  return result;
}

}  // namespace

std::string NormalizeLocation(std::string_view location) {
  if (location.empty() || location.contains('\0')) {
    Fail(ErrorCode::kInvalidArgument, "{} is not a location. Give a directory or s3://bucket/prefix.",
         Excerpt(location));
  }
  if (EqualsIgnoreCase(location.substr(0, 6), "file:/")) {
    const std::string_view path = location.substr(5);
    if (EqualsIgnoreCase(path.substr(0, 12), "//localhost/"))
      return NormalizeLocal(std::string(path.substr(11)));
    if (path.starts_with("///")) return NormalizeLocal(std::string(path.substr(2)));
    if (!path.starts_with("//")) return NormalizeLocal(std::string(path));
  }
  const std::size_t mark = location.find("://");
  if (mark == std::string_view::npos) return NormalizeLocal(std::string(location));

  std::string scheme = Lower(location.substr(0, mark));
  std::string_view punctuation = StoreType().bucket_punctuation;
  const StoreType* type = scheme.empty() ? nullptr : FindStoreType(scheme);
  if (type != nullptr) {
    scheme = type->scheme;
    punctuation = type->bucket_punctuation;
  } else if (scheme + "://" != PvfsPath::kScheme) {
    Fail(ErrorCode::kUnsupported, "lochan cannot use {}:// locations. Give a directory, {}.", scheme,
         ExampleLocations());
  }

  std::string_view rest = location.substr(mark + 3);
  // A signed URL's token would become part of every file's name.
  if (const std::string query = Lower(rest.substr(std::min(rest.find('?'), rest.size())));
      query.contains("sig=") || query.contains("signature="))
    Fail(ErrorCode::kInvalidArgument,
         "A location holds a signature. Credentials go in options, such as azure.sas-token.");
  while (rest.ends_with('/')) rest.remove_suffix(1);
  const std::vector<std::string_view> parts = Split(rest, '/');
  const auto in_bucket_name = [&](char c) { return IsLetter(c) || IsDigit(c) || punctuation.contains(c); };
  if (parts[0].empty() || !std::ranges::all_of(parts[0], in_bucket_name)) {
    // The message leaves the location out, because it may hold credentials.
    Fail(ErrorCode::kInvalidArgument,
         "A bucket name must follow {}://, with letters, digits, '-' and '.' only. Credentials and endpoints "
         "go in options.",
         scheme);
  }
  if (std::ranges::any_of(
          parts, [](std::string_view part) { return part.empty() || part == "." || part == ".."; })) {
    Fail(ErrorCode::kInvalidArgument, "The location {} has an empty, '.' or '..' part. Remove it.",
         Excerpt(location));
  }
  return type != nullptr && type->canonical != nullptr ? type->canonical(rest)
                                                       : Format("{}://{}", scheme, rest);
}

std::string_view StoreOf(std::string_view path) {
  const std::size_t mark = path.starts_with('/') ? std::string_view::npos : path.find("://");
  return mark == std::string_view::npos ? std::string_view() : path.substr(0, path.find('/', mark + 3));
}

std::string_view SchemeOf(std::string_view path) {
  const std::string_view store = StoreOf(path);
  return store.substr(0, store.find(':'));
}

std::string UriOf(std::string_view path) {
  return Format("{}{}", StoreOf(path).empty() ? "file://" : "", path);
}

std::string JoinPath(std::string_view directory, std::string_view relative) {
  std::string path(directory);
  if (!relative.empty() && !path.empty() && !path.ends_with('/')) path += '/';
  return path.append(relative);
}

std::string_view ParentOf(std::string_view path) {
  return path.substr(0, std::max<std::size_t>(path.rfind('/'), 1));
}

std::string_view FileNameOf(std::string_view path) { return path.substr(path.rfind('/') + 1); }

bool IsWithin(std::string_view path, std::string_view directory) {
  return path.starts_with(directory) &&
         (path.size() == directory.size() || directory.ends_with('/') || path[directory.size()] == '/');
}

}  // namespace lochan
