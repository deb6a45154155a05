#include "session/commit_ids.h"

#include "base/errors.h"
#include "base/text.h"

namespace lochan {

void CommitIds::UseKey(std::string key) {
  if (key.size() > 100 || !IsUtf8(key))
    Fail(ErrorCode::kInvalidArgument, "A commit id is text of at most 100 bytes. Choose a shorter one.");
  key_ = std::move(key);
  succeeded_.clear();
}

void CommitIds::StartWriting(const std::string& table) { writing_.emplace(table, succeeded_[table] + 1); }

void CommitIds::StartCreating(const std::string& table) { writing_.emplace(table, 0); }

void CommitIds::EndStatement(bool succeeded) {
  if (succeeded && writing_ && writing_->second > 0) ++succeeded_[writing_->first];
  writing_.reset();
}

std::string CommitIds::IdFor(const std::string& table) const {
  return IsWriting(table) && !key_.empty() ? Format("{}#{}", key_, writing_->second) : "";
}

}  // namespace lochan
