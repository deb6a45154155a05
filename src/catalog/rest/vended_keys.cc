#include "catalog/rest/vended_keys.h"

#include <memory>

#include "storage/renewed.h"

namespace lochan::rest {

KeySource RenewedKeys(std::function<VendedKeys()> fetch, const Context& context) {
  using Keys = Renewed<std::shared_ptr<const Options>>;
  const auto issue = [fetch = std::move(fetch)] {
    VendedKeys vended = fetch();
    return Keys::Issued{std::make_shared<const Options>(std::move(vended.options)), vended.expires_millis};
  };
  // The catalog's client repeats a failed request by itself.
  return [keys = std::make_shared<Keys>(issue, context, /*attempts=*/1)](const Options* refused) {
    const std::shared_ptr<const Options> current = keys->Get();
    return current.get() == refused ? keys->Replace(current) : current;
  };
}

}  // namespace lochan::rest
