#pragma once

#include <functional>

#include "storage/stores.h"

namespace lochan::rest {

/// A store's options, with credentials that a catalog has given out.
struct VendedKeys {
  Options options;
  std::int64_t expires_millis = 0;
};

/// Calls `fetch` when keys are first needed, before they lapse, and when the store calls them expired.
KeySource RenewedKeys(std::function<VendedKeys()> fetch, const Context& context);

}  // namespace lochan::rest
