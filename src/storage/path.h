#pragma once

#include <string>
#include <string_view>

/// A path is an absolute local path or `scheme://bucket/key`. Keys are plain text, never URL-encoded.
namespace lochan {

/// Turns a location that a user gave into a path: absolute, without `file:` and without a trailing slash.
/// Refuses an unsupported scheme.
std::string NormalizeLocation(std::string_view location);

/// `s3://bucket`, or nothing for a local path.
std::string_view StoreOf(std::string_view path);

/// `s3`, or nothing for a local path.
std::string_view SchemeOf(std::string_view path);

/// Whether the path starts with a slash or a scheme, and so is not relative.
inline bool IsFullPath(std::string_view path) { return path.starts_with('/') || !StoreOf(path).empty(); }

/// The path with a scheme, which for a local one is `file://`.
std::string UriOf(std::string_view path);

/// `directory` itself if `relative` is empty.
std::string JoinPath(std::string_view directory, std::string_view relative);
std::string_view ParentOf(std::string_view path);
std::string_view FileNameOf(std::string_view path);

/// Whether `path` is `directory` or lies below it.
bool IsWithin(std::string_view path, std::string_view directory);

/// Whether the name is like `_year=2026`, which Spark takes for a partition directory and most other tools
/// for a hidden one.
inline bool IsUnderscoreKey(std::string_view name) { return name.starts_with('_') && name.contains('='); }

/// Whether a hidden directory shows that the table's rows are not simply its visible files. These are the
/// names of IsUnderscoreKey(), and the logs of Delta, Hudi and Spark's streaming jobs.
inline bool IsSignificantHiddenName(std::string_view name) {
  return name == "_delta_log" || name == ".hoodie" || name == "_spark_metadata" || IsUnderscoreKey(name);
}

/// Names that start with `_` or `.` hold no table data.
inline bool IsHiddenName(std::string_view name) { return name.starts_with('_') || name.starts_with('.'); }

}  // namespace lochan
