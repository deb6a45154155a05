#include "catalog/rest/renewed_credentials.h"

#include <algorithm>

#include "lochan/error.h"

namespace lochan::rest {

std::shared_ptr<const Options> RenewedCredentials::Current(const Options* refused) {
  const std::scoped_lock lock(mutex_);
  const bool unusable = !options_ || options_.get() == refused;
  if (!unusable && age_.seconds() < renew_after_) return options_;
  try {
    Renew();
  } catch (const Error&) {
    if (unusable || age_.seconds() >= lifetime_) throw;
    renew_after_ = (age_.seconds() + lifetime_) / 2;
  }
  return options_;
}

// They are renewed at half their lifetime, or an hour before they expire if that is later. The lifetime is at
// least a second, in case the local clock is far ahead.
void RenewedCredentials::Renew() {
  Issued issued = fetch_();
  options_ = std::make_shared<const Options>(std::move(issued.options));
  lifetime_ =
      std::max(1.0, (static_cast<double>(issued.expires_millis) - static_cast<double>(NowMillis())) / 1000);
  renew_after_ = std::max(lifetime_ / 2, lifetime_ - 3600);
  age_ = {};
}

}  // namespace lochan::rest
