#include "session/query_engine.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>

#include "base/errors.h"
#include "storage/path.h"

namespace lochan {
namespace {

// A sanitizer or a preloaded allocator must see DuckDB's allocations too, which deep binding would hide.
bool MallocIsReplaced() {
  void* libc = dlopen(LIBC_SO, RTLD_NOW | RTLD_NOLOAD);
  return libc == nullptr || dlsym(libc, "malloc") != dlsym(RTLD_DEFAULT, "malloc");
}

// Binding DuckDB's symbols takes a third of the program's start-up, so the engine is a separate module beside
// this library, loaded on first use. Deep binding finds the symbols in DuckDB at once, without a search of
// all the libraries that are loaded already.
QueryEngine::Starter* LoadModule() {
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&LoadModule), &self);
  const std::string path = JoinPath(ParentOf(self.dli_fname), "liblochan_duckdb.so");
  void* module = dlopen(path.c_str(), RTLD_NOW | (MallocIsReplaced() ? 0 : RTLD_DEEPBIND));
  void* start = module != nullptr ? dlsym(module, "kLochanStartEngine") : nullptr;
  if (start == nullptr)
    Fail(ErrorCode::kIo, "Cannot load the query engine: {}. Build or install lochan again.", dlerror());
  return *static_cast<QueryEngine::Starter**>(start);
}

}  // namespace

std::unique_ptr<QueryEngine> QueryEngine::Start(Resolver resolve, Globber glob,
                                                std::shared_ptr<Storage> storage, const Context& context) {
  static Starter* const start = LoadModule();
  return start(std::move(resolve), std::move(glob), std::move(storage), context);
}

}  // namespace lochan
