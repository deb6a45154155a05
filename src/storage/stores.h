#pragma once

#include <functional>
#include <future>
#include <memory>

#include "base/tasks/context.h"
#include "options/options.h"
#include "storage/storage.h"

namespace lochan {

/// What holds for every store of one type. The defaults are an object store's. Whether a server has batch
/// deletes or create-only writes differs within a type, so Storage says that.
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
};

/// Gives the options, keys included, to send a request with now: the same object until they change. `refused`
/// is null, or what the store has just called expired. Thread-safe.
using KeySource = std::function<std::shared_ptr<const Options>(const Options* refused)>;

/// One type of store, which paths choose by their scheme.
struct StoreType {
  std::string_view scheme;         ///< Empty for local disk.
  std::string_view other_schemes;  ///< Those that mean the same, with spaces between them.
  std::string_view hadoop_scheme;  ///< The one that JVM engines know it by.
  StoreAbilities abilities;
  /// Does no I/O. Without `keys`, the credentials are in `options`.
  std::unique_ptr<Storage> (*open)(const Options& options, const Context& context, const KeySource& keys);
};

/// The type that has this scheme, in lower case, as its own or as one of its others. Null if there is none.
const StoreType* FindStoreType(std::string_view scheme);

/// Throws kUnsupported for a scheme that lochan lacks.
const StoreType& StoreTypeOf(std::string_view path);

/// For a scheme that lochan lacks, and for `pvfs://`, those of an object store.
StoreAbilities AbilitiesOf(std::string_view path);

/// How many small reads or writes to have in flight in the store of `path`.
std::size_t RequestWidth(std::string_view path);

/// For std::async: a request to a remote store runs beside other work, and a local one is not worth a thread.
std::launch LaunchFor(std::string_view path);

/// For messages: `s3://bucket/prefix or oss://bucket/prefix`.
std::string ExampleLocations();

/// Storage for the paths of every type. It connects to a store at the first request.
std::shared_ptr<Storage> OpenStorage(const Options& options, const Context& context);

}  // namespace lochan
