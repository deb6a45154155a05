#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>

namespace lochan::server {

/// Thread-safe.
class Metrics {
 public:
  /// `route` must come from a small fixed set of names, and outlive this object.
  void Count(std::string_view route, int status, double seconds);

  /// In Prometheus's text format.
  std::string Text() const;

  std::atomic<std::int64_t> in_flight = 0;
  std::atomic<std::int64_t> commits_published = 0;
  std::atomic<std::int64_t> commits_conflicted = 0;

 private:
  static constexpr std::array kBounds = {0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10.0};

  struct Route {
    std::map<int, std::int64_t> by_status;
    std::array<std::int64_t, kBounds.size()> within{};
    std::int64_t count = 0;
    double seconds = 0;
  };

  mutable std::mutex mutex_;
  std::map<std::string_view, Route> routes_;
};

}  // namespace lochan::server
