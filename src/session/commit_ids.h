#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>

namespace lochan {

/// Gives each write of a run an id that the same write gets again in a rerun: the run's key, and the write's
/// number among the writes to its table. Tables are identified by location.
class CommitIds {
 public:
  /// Numbers the writes from here on under another key; empty for none.
  void UseKey(std::string key);

  /// Says that the running statement changes the table's data.
  void StartWriting(const std::string& table);
  /// The same for CREATE TABLE ... AS. It always has the number 0, so that a rerun which skips it does not
  /// renumber the other writes.
  void StartCreating(const std::string& table);
  void EndStatement(bool succeeded);

  bool IsWriting(const std::string& table) const { return writing_ && writing_->first == table; }
  /// The running statement's id for the table, or nothing.
  std::string IdFor(const std::string& table) const;

 private:
  std::string key_;
  std::map<std::string, int> succeeded_;
  std::optional<std::pair<std::string, int>> writing_;
};

}  // namespace lochan
