#pragma once

#include <functional>
#include <future>
#include <memory>

#include "base/tasks/context.h"
#include "options/options.h"
#include "storage/storage.h"

namespace lochan {

/// What holds for every store of one type. The defaults describe an object store. Batch deletes and
/// create-only writes differ between servers of one type, so ask Storage about those.
struct StoreAbilities {
  /// Each request crosses a network. So it pays to have many in flight, the store has its own clock, and a
  /// request can still take effect after its call has failed.
  bool is_remote = true;
  /// Directories exist apart from their files, can be links, and are listed one at a time. Without them, one
  /// listing gives all that lies below a prefix.
  bool has_directories = false;
  /// A staged file is a hidden file, which a rename publishes. Otherwise it is an open upload.
  bool stages_in_files = false;
  /// A file can be renamed in one step, so other engines' commits need no lock.
  bool has_atomic_rename = false;
  /// The pages of a listing come in the order of their paths' bytes, and can start at any path.
  bool lists_in_order = true;
};

/// Returns the options, credentials included, for the next request. It returns the same object until they
/// change. `refused` is null, or the options whose credentials the store has just rejected as expired.
/// Thread-safe.
using KeySource = std::function<std::shared_ptr<const Options>(const Options* refused)>;

/// One type of store, which paths choose by their scheme.
struct StoreType {
  std::string_view scheme;         ///< Empty for local disk.
  std::string_view other_schemes;  ///< Aliases of `scheme`, separated by spaces.
  std::string_view hadoop_scheme;  ///< The scheme that JVM engines use for this store.
  /// What may stand beside letters and digits in the part after `://`, which names a bucket.
  std::string_view bucket_punctuation = "-._";
  /// Optional. Checks what follows `://`, and gives the one spelling of that place, with its scheme.
  std::string (*canonical)(std::string_view rest) = nullptr;
  std::string_view option_prefix;  ///< How the keys of its connection options start.
  /// Optional. The one of Options::BucketScopes() that would apply to a path.
  std::string (*option_scope)(std::string_view path, const Options& options) = nullptr;
  StoreAbilities abilities;
  /// Does no I/O. Without `keys`, the credentials are in `options`.
  std::unique_ptr<Storage> (*open)(const Options& options, const Context& context, const KeySource& keys);
};

/// The type whose `scheme` or `other_schemes` has this lower-case scheme, or null.
const StoreType* FindStoreType(std::string_view scheme);

/// Throws kUnsupported for a scheme that lochan lacks.
const StoreType& StoreTypeOf(std::string_view path);

/// An unsupported scheme, and `pvfs://`, get the abilities of an object store.
StoreAbilities AbilitiesOf(std::string_view path);

/// How many small reads or writes to have in flight in the store of `path`.
std::size_t RequestWidth(std::string_view path);

/// For std::async: a request to a remote store runs beside other work, and a local one is not worth a thread.
std::launch LaunchFor(std::string_view path);

/// Whether an option says how to connect to some type of store.
bool IsStoreOption(std::string_view key);

/// `options`, overridden by those that they have for the bucket of `path`.
Options OptionsForPath(const Options& options, std::string_view path);

/// For messages.
std::string ExampleLocations();

/// Storage for the paths of every type. It connects to a store at the first request.
std::shared_ptr<Storage> OpenStorage(const Options& options, const Context& context);

}  // namespace lochan
