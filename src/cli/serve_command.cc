#include "cli/serve_command.h"

#include <dlfcn.h>

#include "base/errors.h"
#include "cli/output.h"
#include "storage/path.h"

namespace lochan {

// The server is a module beside lochan's library, so that no other command pays for loading it.
void RunServer(const LakeOptions& lake, const server::Settings& settings,
               const std::function<void()>& on_checked) {
  Dl_info library{};
  dladdr(reinterpret_cast<void*>(&JoinPath), &library);
  const std::string path = JoinPath(ParentOf(library.dli_fname), "liblochan_server.so");
  void* module = dlopen(path.c_str(), RTLD_NOW);
  void* serve = module != nullptr ? dlsym(module, "kLochanServe") : nullptr;
  if (serve == nullptr)
    Fail(ErrorCode::kIo, "Cannot load the server: {}. Build or install lochan again.", dlerror());
  (*static_cast<server::Serve**>(serve))(
      lake, settings, {on_checked, [](const std::string& url) { WriteOutput(url + "\n"); }});
}

}  // namespace lochan
