#include "server/metrics.h"
#include "base/format.h"

namespace lochan::server {

void Metrics::Count(std::string_view route, int status, double seconds) {
  const std::scoped_lock lock(mutex_);
  Route& counts = routes_[route];
  ++counts.by_status[status];
  ++counts.count;
  counts.seconds += seconds;
  for (std::size_t i = 0; i < kBounds.size(); ++i) counts.within[i] += seconds <= kBounds[i] ? 1 : 0;
}

std::string Metrics::Text() const {
  std::string text;
  std::string_view name;
  const auto declare = [&](std::string_view metric, std::string_view type, std::string_view help) {
    name = metric;
    text += Format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, help, type);
  };
  const std::scoped_lock lock(mutex_);
  declare("lochan_requests_total", "counter", "Requests that were answered.");
  for (const auto& [route, counts] : routes_) {
    for (const auto& [status, count] : counts.by_status)
      text += Format("{}{{route=\"{}\",status=\"{}\"}} {}\n", name, route, status, count);
  }
  declare("lochan_request_duration_seconds", "histogram", "How long they took.");
  for (const auto& [route, counts] : routes_) {
    for (std::size_t i = 0; i < kBounds.size(); ++i)
      text += Format("{}_bucket{{route=\"{}\",le=\"{}\"}} {}\n", name, route, kBounds[i], counts.within[i]);
    text += Format(
        "{0}_bucket{{route=\"{1}\",le=\"+Inf\"}} {2}\n{0}_sum{{route=\"{1}\"}} "
        "{3}\n{0}_count{{route=\"{1}\"}} {2}\n",
        name, route, counts.count, counts.seconds);
  }
  declare("lochan_requests_in_flight", "gauge", "Requests that are being answered.");
  text += Format("{} {}\n", name, in_flight.load());
  declare("lochan_commits_total", "counter", "Snapshots that were published, or that another got ahead of.");
  text += Format("{0}{{outcome=\"published\"}} {1}\n{0}{{outcome=\"outrun\"}} {2}\n", name,
                 commits_published.load(), commits_conflicted.load());
  return text;
}

}  // namespace lochan::server
