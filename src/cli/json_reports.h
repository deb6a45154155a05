#pragma once

#include <string>

#include "lochan/lake.h"

/// What the command line tells programs. Each report is one JSON object on a line.
namespace lochan {

std::string LogLine(std::string_view level, std::string_view message);
std::string LogLine(const Error& error);

/// Appends a line for each write to a file, which any number of processes can share.
class SummaryFile {
 public:
  /// Opens or creates it at once, so that a wrong path stops the script before it writes.
  explicit SummaryFile(std::string path);
  SummaryFile(const SummaryFile&) = delete;
  SummaryFile& operator=(const SummaryFile&) = delete;
  ~SummaryFile();

  void Add(const WriteSummary& write) const;

 private:
  std::string path_;
  int fd_;
};

}  // namespace lochan
