#include "lock/renewal_workers.h"

#include <algorithm>

namespace lochan {

void RenewalWorkers::Start(std::shared_ptr<const Renewal> renewal) {
  const std::scoped_lock lock(mutex_);
  const auto idle = std::ranges::find_if(workers_, [](const Worker& w) { return !w.renewal && !w.calling; });
  Worker& worker = idle != workers_.end() ? *idle : workers_.emplace_back();
  if (!worker.thread.joinable())
    worker.thread = std::jthread([this, &worker](const std::stop_token& stop) { Work(worker, stop); });
  worker.renewal = std::move(renewal);
  worker.changed.notify_one();
}

void RenewalWorkers::Stop(const Renewal* renewal) {
  const std::scoped_lock lock(mutex_);
  for (Worker& worker : workers_) {
    if (worker.renewal.get() == renewal) worker.renewal.reset();
  }
}

void RenewalWorkers::Work(Worker& worker, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (worker.changed.wait(lock, stop, [&] { return worker.renewal != nullptr; })) {
    // Sleep for one period. Start over if the worker's renewal was stopped or replaced meanwhile.
    const std::shared_ptr<const Renewal> mine = worker.renewal;
    const bool replaced =
        worker.changed.wait_for(lock, stop, mine->period, [&] { return worker.renewal != mine; });
    if (stop.stop_requested()) return;
    if (replaced) continue;

    worker.calling = true;
    lock.unlock();
    const bool go_on = mine->renew();
    lock.lock();
    worker.calling = false;
    if (!go_on) worker.renewal.reset();
  }
}

}  // namespace lochan
