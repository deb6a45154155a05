#pragma once

#include "table/directory/commit/commit_record.h"

namespace lochan {

/// What a decided commit has yet to do, by a fresh listing.
struct Inspection {
  struct Finding {
    bool begun = false;                ///< Some old file is gone, or some new one is there.
    std::vector<std::string> lost;     ///< New files that are neither staged nor published.
    std::vector<std::string> foreign;  ///< Data files that another tool has written since.
  };

  /// The record, without the old files that are gone and the new ones that are published or lost.
  CommitRecord rest;
  std::vector<Finding> findings;  ///< One for each change.

  /// Why the commit cannot be finished; empty if it can.
  std::string Obstacle() const;
};

Inspection Inspect(const DirectoryTable& table, const CommitRecord& record);

/// Whether the files prove that a commit was decided, whatever the log says: it has deleted or published
/// some, and no other tool has written in its directories.
bool ShowsDecision(const DirectoryTable& table, const CommitRecord& record);

/// Every file below each directory, including hidden files. Links are listed, not followed.
std::vector<std::vector<FileInfo>> ListEverything(const DirectoryTable& table,
                                                  const std::vector<std::string>& directories);

}  // namespace lochan
