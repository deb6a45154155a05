#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>

namespace lochan {

/// Gives each write of a run an id that the same write gets again in a rerun: the run's key, and which of its
/// table's writes it is. A table goes by its location.
class CommitIds {
 public:
  /// Numbers the writes from here on under another key; empty for none.
  void UseKey(std::string key);

  /// Says that the running statement changes the table's data.
  void StartWriting(const std::string& table);
  /// The same for CREATE TABLE ... AS, whose id is apart from the others, since a rerun may skip it.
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
