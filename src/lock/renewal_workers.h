#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <thread>

namespace lochan {

/// Threads that renew leases. Each lease has a thread to itself, so a renewal that hangs delays no other, and
/// threads are kept for later leases. Thread-safe. Destroying it waits for renewals that are running.
class RenewalWorkers {
 public:
  struct Renewal {
    std::chrono::milliseconds period;
    /// Renews the lease once, and returns whether to keep renewing. Must not throw.
    std::function<bool()> renew;
  };

  RenewalWorkers() = default;
  RenewalWorkers(const RenewalWorkers&) = delete;
  RenewalWorkers& operator=(const RenewalWorkers&) = delete;

  void Start(std::shared_ptr<const Renewal> renewal);
  /// Does not wait for a call that is running, so `renew` must own what it uses.
  void Stop(const Renewal* renewal);

 private:
  struct Worker {
    std::shared_ptr<const Renewal> renewal;
    bool calling = false;
    std::condition_variable_any changed;
    std::jthread thread;
  };

  void Work(Worker& worker, const std::stop_token& stop);

  std::mutex mutex_;
  std::list<Worker> workers_;
};

}  // namespace lochan
