#pragma once

#include "storage/stores.h"

namespace lochan {

/// Azure's Blob service, for accounts with and without a hierarchical namespace:
/// `abfss://container@account.dfs.core.windows.net/key`.
extern const StoreType kAzure;
/// The same in the account that the options name: `az://container/key`.
extern const StoreType kAzureOfOneAccount;

}  // namespace lochan
