#pragma once

#include <dlfcn.h>

#include "base/errors.h"

namespace lochan {

/// A database's client library, loaded only when a catalog needs it so that other runs start sooner. It stays
/// loaded.
class ClientLibrary {
 public:
  ClientLibrary(const char* file, const char* package)
      : file_(file), handle_(dlopen(file, RTLD_NOW | RTLD_LOCAL)) {
    if (handle_ == nullptr)
      Fail(ErrorCode::kUnsupported, "This catalog needs {}, which cannot be loaded: {}. Install {}.", file,
           dlerror(), package);
  }

  template <typename Function>
  Function* Find(const char* name) const {
    void* symbol = dlsym(handle_, name);
    if (symbol == nullptr) Fail(ErrorCode::kUnsupported, "{} has no function {}. Upgrade it.", file_, name);
    return reinterpret_cast<Function*>(symbol);
  }

 private:
  const char* file_;
  void* handle_;
};

/// In a struct with a ClientLibrary called `library`, declares a member that stands for the function.
#define LOCHAN_CLIENT_FUNCTION(name) \
  decltype(&::name) name = library.Find<decltype(::name)>(#name)  // NOLINT(bugprone-macro-parentheses)

}  // namespace lochan
