#include <dlfcn.h>

#include "support.h"

namespace lochan {
namespace {

TEST(SnappyOverrideTest, IsWhatArrowCalls) {
  Dl_info found{};
  ASSERT_NE(dladdr(dlsym(RTLD_DEFAULT, "_ZN6snappy13RawUncompressEPKcmPc"), &found), 0);
  EXPECT_THAT(found.dli_fname, testing::EndsWith("/liblochan.so"));
}

}  // namespace
}  // namespace lochan
