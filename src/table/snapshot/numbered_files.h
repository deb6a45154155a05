#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "storage/storage.h"

namespace lochan {

/// A table's versions, where each is a create-only file with the next number, and they expire from the oldest
/// on.
class NumberedFiles {
 public:
  virtual Storage& storage() const = 0;
  virtual std::string PathOfVersion(std::int64_t id) const = 0;

  /// Something in that file that no other commit would have written. Nothing if there is no such file.
  virtual std::optional<std::string> IdentityOfVersion(std::int64_t id) const = 0;

  /// By a listing, which no hint can mislead. 0 if there is none.
  virtual std::int64_t NewestListed() const = 0;

  /// The id of the oldest version that is kept. Expiry stores this id before it deletes any version.
  virtual std::optional<std::int64_t> OldestKept() const = 0;

 protected:
  ~NumberedFiles() = default;
};

/// Call after creating the file `id`, with that identity. A writer that stalled may have found the id free
/// only because the real version of that id has expired. Then this deletes the file again and returns true.
/// Throws kCommitUnknown if it cannot tell. `table` is for the message.
bool WithdrawIfIdExpired(const NumberedFiles& files, std::int64_t id, std::string_view identity,
                         std::string_view table);

}  // namespace lochan
