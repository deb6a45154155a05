#include "base/tasks/task_window.h"

#include <set>

#include "support.h"

namespace lochan {
namespace {

TEST(TaskWindowTest, ReachesItsWidthAndNeverPassesIt) {
  Counter started;
  std::atomic<int> running = 0;
  ForEach({}, 64, 500, [&](std::size_t) {
    EXPECT_LE(++running, 64);
    started.Add();
    started.WaitFor(64);
    --running;
  });
  EXPECT_EQ(started.count(), 500);
}

TEST(TaskWindowTest, SlidesPastATaskThatIsStuck) {
  Counter others;
  ForEach({}, 2, 50, [&](std::size_t i) { i == 0 ? others.WaitFor(49) : others.Add(); });
  EXPECT_EQ(others.count(), 49);
}

TEST(TaskWindowTest, TasksThatFollowEachOtherShareAThread) {
  Executor executor(8);
  Counter added;
  std::set<std::thread::id> threads;
  TaskWindow window({&executor}, 1);
  for (std::size_t i = 0; i < 100; ++i) {
    window.Add(i, [&] {
      added.WaitFor(1);
      threads.insert(std::this_thread::get_id());
    });
  }
  added.Add();
  window.Wait();
  EXPECT_EQ(threads.size(), 1);
}

TEST(TaskWindowTest, AFailureStopsNewWorkDrainsTheRestAndRanksErrorsByPosition) {
  // With one thread, the four accepted tasks run in turn, and the last by position fails first.
  Executor executor(1);
  Counter added;
  std::vector<std::size_t> ran;
  TaskWindow window({&executor}, 4);
  for (const std::size_t position : {3, 2, 0, 1, 4, 5}) {
    window.Add(position, [&, position] {
      added.WaitFor(1);
      ran.push_back(position);
      if (position > 0) Fail(ErrorCode::kIo, "task {}", position);
    });
  }
  added.Add();
  const Error error = ErrorOf([&] { window.Wait(); });
  EXPECT_THAT(ran, ElementsAre(3, 2, 0, 1));
  EXPECT_STREQ(error.what(), "task 1");
  EXPECT_THAT(error.attached(), ElementsAre("task 2", "task 3"));
}

TEST(TaskWindowTest, ASmallWindowIsNotLockedOutByALargeOne) {
  Executor executor(1);
  Counter queued;
  std::string order;
  TaskWindow large({&executor}, 4);
  TaskWindow small({&executor}, 4);
  for (std::size_t i = 0; i < 1000; ++i) {
    large.Add(i, [&] {
      queued.WaitFor(1);
      order += 'L';
    });
  }
  small.Add(0, [&] { order += 's'; });
  queued.Add();
  small.Wait();
  large.Wait();
  EXPECT_EQ(order.find('s'), 4);
}

TEST(TaskWindowTest, ACancellationStopsNewWorkButNeverHidesAFailure) {
  for (const bool fail : {false, true}) {
    Cancellation cancellation;
    Counter started;
    const Error error = ErrorOf([&] {
      ForEach({.cancellation = &cancellation}, 2, 100, [&](std::size_t i) {
        started.Add();
        started.WaitFor(2);
        cancellation.Request();
        if (fail && i == 1) Fail(ErrorCode::kIo, "real");
      });
    });
    EXPECT_EQ(started.count(), 2);
    EXPECT_EQ(error.code(), fail ? ErrorCode::kIo : ErrorCode::kCancelled);
  }
}

TEST(TaskWindowTest, ARejectedTaskFailsTheWindowAfterTheAcceptedOnesEnd) {
  struct Rejecting : Executor {
    Rejecting() : Executor(4) {}
    void Submit(Task task) override {
      if (++submitted > 2) Fail(ErrorCode::kIo, "rejected");
      Executor::Submit(std::move(task));
    }
    int submitted = 0;
  } executor;
  Counter finished;
  EXPECT_STREQ(ErrorOf([&] { ForEach({&executor}, 4, 10, [&](std::size_t) { finished.Add(); }); }).what(),
               "rejected");
  EXPECT_EQ(finished.count(), 2);
}

}  // namespace
}  // namespace lochan
