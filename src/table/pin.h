#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "table/table.h"

namespace lochan {

/// What one statement has read of one table, however often and by whatever name. Hold `mutex` to use the
/// rest.
struct Pin {
  std::mutex mutex;

  /// The commit or snapshot that all its scans see; 0 if the table had none. The first scan sets it.
  std::optional<std::int64_t> version;
  /// Of a snapshot table: that snapshot's text.
  std::string snapshot;

  // The rest is kept only if the statement also writes the table, and its commit checks it.

  /// Of a snapshot table: the filter of each scan.
  std::vector<ScanFilter> filters;
  /// Of a directory table: for each scan, whether a listing now shows the files that it saw.
  std::vector<std::function<bool()>> listings;
  /// Of a directory table: the oldest of the past versions that the statement has read.
  std::optional<std::int64_t> oldest_read;
  /// Of a directory table: the files read that have columns which the table lacks, each with one such column.
  std::map<std::string, std::string> undeclared;
};

/// The pins of one run of a statement. Thread-safe.
class Pins {
 public:
  /// `place` is a table's directory, with any branch.
  std::shared_ptr<Pin> Of(const std::string& place) {
    const std::scoped_lock lock(mutex_);
    std::shared_ptr<Pin>& pin = pins_[place];
    if (!pin) pin = std::make_shared<Pin>();
    return pin;
  }

  /// Set when the statement fails because another job changed a table, so that a second run may succeed.
  std::atomic<bool> outdated = false;

 private:
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Pin>> pins_;
};

}  // namespace lochan
