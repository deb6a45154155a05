#include "base/tasks/backoff.h"

#include <gmock/gmock.h>

#include <set>

namespace lochan {
namespace {

using std::chrono::milliseconds;

TEST(BackoffTest, WaitsGrowAreJitteredAndAreCapped) {
  std::set<std::int64_t> seen;
  for (int i = 0; i < 100; ++i) {
    seen.insert(kRequestBackoff.AfterAttempt(3).count());
    EXPECT_LE(kRequestBackoff.AfterAttempt(90).count(), 10'000);
  }
  EXPECT_GT(seen.size(), 10);
  EXPECT_GE(*seen.begin(), 200);
  EXPECT_LE(*seen.rbegin(), 400);
}

TEST(BackoffTest, NoWaitPassesTheLongestWhateverAUserSets) {
  for (const std::int64_t shortest : {std::int64_t{0}, std::int64_t{7}, INT64_MAX}) {
    for (const std::int64_t longest : {std::int64_t{0}, std::int64_t{7}, std::int64_t{9}, INT64_MAX}) {
      const BackoffPolicy policy{milliseconds(shortest), milliseconds(longest)};
      for (const milliseconds wait : {policy.AfterAttempt(1), policy.AfterAttempt(INT64_MAX),
                                      policy.AfterWaiting(milliseconds::max())}) {
        EXPECT_GE(wait.count(), std::min(shortest, longest));
        EXPECT_LE(wait.count(), longest);
      }
    }
  }
}

}  // namespace
}  // namespace lochan
