#include "server/serve.h"

#include <cstdlib>
#include <future>

#include "base/clock.h"
#include "base/errors.h"
#include "base/text.h"
#include "server/log.h"
#include "server/service.h"

namespace lochan::server {
namespace {

using namespace std::chrono_literals;

constexpr double kGraceSeconds = 10;

// Waits for the server to end. Returns false after kGraceSeconds, or once more than `requests` signals have
// arrived.
bool AwaitShutdown(const std::future<void>& running, const Cancellation& signals, int requests) {
  for (const Stopwatch waited; waited.seconds() < kGraceSeconds && signals.requests() <= requests;) {
    if (running.wait_for(20ms) == std::future_status::ready) return true;
  }
  return false;
}

void Run(const LakeOptions& lake, const Settings& settings, const Milestones& milestones) {
  const Address address(settings.listen);
  if (!address.is_loopback() && settings.tls_certificate.empty() && !settings.allow_plain_http) {
    Fail(ErrorCode::kInvalidArgument,
         "On {}, tokens and credentials would travel unencrypted. Pass --tls-cert and --tls-key; or, behind "
         "a proxy or on a network that you trust, --allow-plain-http.",
         Excerpt(settings.listen));
  }

  Cancellation work;
  Log log;
  LakeOptions own = lake;
  own.cancellation = &work;
  own.listener = &log;
  Service service(own, settings);
  HttpServer http(settings.tls_certificate, settings.tls_key,
                  [&](const Request& request) { return service.Answer(request); });
  milestones.checked();

  service.CheckCatalog();
  const std::string url = http.Bind(address);
  if (settings.token_file.empty())
    Log::Write(Format("Clients need the token in {0}: export LOCHAN_TOKEN=$(cat {0})", OwnTokenFile()));
  milestones.ready(url);
  std::future<void> running = std::async(std::launch::async, [&] { http.Run(); });
  while (lake.cancellation->requests() == 0) {
    if (running.wait_for(50ms) == std::future_status::ready) return running.get();
  }

  // Let the running requests finish. If they do not, cancel them twice, which stops decided commits too. If
  // that fails as well, exit.
  Log::Write("Stopping. The requests that have begun are finished first.");
  http.Stop();
  if (AwaitShutdown(running, *lake.cancellation, 1)) return running.get();
  work.Request();
  work.Request();
  if (AwaitShutdown(running, *lake.cancellation, 2)) return running.get();
  Log::Write("Some requests did not end, and were cut off.");
  std::_Exit(EXIT_FAILURE);
}

}  // namespace
}  // namespace lochan::server

extern "C" lochan::server::Serve* const kLochanServe = &lochan::server::Run;
