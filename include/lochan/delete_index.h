#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

namespace lochan {

/// Finds the delete files that apply to each data file of an Iceberg snapshot. Building the index takes time
/// proportional to the number of delete files, and a look-up time proportional to its matches. Look-ups are
/// thread-safe.
class DeleteIndex {
 public:
  /// Null, any integer, date or time, a float or double, an unscaled decimal, or text or bytes. Values are
  /// widened so that files from before and after a type promotion compare equal. NaN equals NaN, and -0.0
  /// differs from 0.0.
  using PartitionValue = std::variant<std::monostate, std::int64_t, double, __int128, std::string>;

  struct File {
    std::string path;
    std::int32_t spec_id = 0;
    std::vector<PartitionValue> partition;
    std::int64_t sequence_number = 0;  ///< The data sequence number.
  };

  struct DeleteFile {
    enum class Kind : std::uint8_t { kPositions, kVector, kEquality };

    File file;
    Kind kind = Kind::kPositions;
    /// The file's partition spec has no fields, or only void ones. Such equality deletes apply to every
    /// partition.
    bool unpartitioned = false;
    std::optional<std::string> referenced_data_file;
    /// The bounds of a position file's `file_path` column.
    std::optional<std::string> min_path;
    std::optional<std::string> max_path;
  };

  /// `deletes` must outlive the index. Throws kCorrupt for a deletion vector that names no data file, or for
  /// two deletion vectors that name the same data file.
  explicit DeleteIndex(std::span<const DeleteFile> deletes);
  DeleteIndex(DeleteIndex&&) noexcept;
  DeleteIndex& operator=(DeleteIndex&&) noexcept;
  ~DeleteIndex();

  /// Positions in `deletes`, in no particular order:
  ///   position files  from the data file's sequence number on, that name its path alone, or that are of its
  ///                   spec and partition with bounds that admit its path; none if it has a deletion vector
  ///   its vector      throws kCorrupt if that is older than the data file
  ///   equality files  with a later sequence number, that are of its spec and partition or unpartitioned
  std::vector<std::uint32_t> Find(const File& data) const;

 private:
  struct Tables;
  std::unique_ptr<const Tables> tables_;
};

}  // namespace lochan
