#include "lochan/lock.h"

#include <atomic>
#include <thread>

#include "catalog/open_catalog.h"
#include "lock/lease_lock.h"
#include "lock/lease_owner.h"
#include "storage/local/local_storage.h"
#include "table/kinds.h"
#include "warnings.h"

namespace lochan {
namespace {

using namespace std::chrono_literals;

// Notes its steps, and fails the one it is told to.
class ScriptedLock final : public Lock {
 public:
  using Lock::Lock;

  std::vector<std::string> steps;
  std::string failing;
  ErrorCode code = ErrorCode::kIo;

 private:
  void Step(const std::string& name) {
    steps.push_back(name);
    if (name == failing) throw Error(code, name + " failed");
  }
  void Take() override { Step("take"); }
  void Check() override { Step("check"); }
  void Release() override { Step("release"); }
};

TEST(LockContract, TheEmptyLockOnlyRunsTheBody) {
  const std::unique_ptr<Lock> lock = Lock::Empty();
  lock->EnsureValid();
  int runs = 0;
  lock->Run([&] { std::jthread([&] { lock->Run([&] { ++runs; }); }).join(); });
  EXPECT_EQ(runs, 1);
  EXPECT_EQ(ErrorOf([&] { lock->Run([] { throw Error(ErrorCode::kConflict, ""); }); }).code(),
            ErrorCode::kConflict);
}

TEST(LockContract, WhatTheBodyThrowsComesOutUnchangedAfterRelease) {
  ScriptedLock lock;
  const Error error = ErrorOf([&] { lock.Run([] { throw Error(ErrorCode::kConflict, "mine"); }); });
  EXPECT_EQ(error.code(), ErrorCode::kConflict);
  EXPECT_STREQ(error.what(), "mine");
  EXPECT_THROW(lock.Run([] { throw std::out_of_range(""); }), std::out_of_range);
  EXPECT_THAT(lock.steps, ElementsAre("take", "release", "take", "release"));
}

TEST(LockContract, FailingToAcquireHasItsOwnCodeAndRunsNothing) {
  ScriptedLock lock;
  lock.failing = "take";
  const auto run = [&] { lock.Run([] { ADD_FAILURE(); }); };
  EXPECT_EQ(ErrorOf(run).code(), ErrorCode::kLockUnavailable);
  lock.code = ErrorCode::kCancelled;
  EXPECT_EQ(ErrorOf(run).code(), ErrorCode::kCancelled);
  EXPECT_THAT(lock.steps, ElementsAre("take", "take"));
}

TEST(LockContract, AnInnerScopeChecksAndDoesNotRelease) {
  ScriptedLock lock;
  lock.Run([&] {
    lock.Run([] {});
    lock.failing = "check";
    EXPECT_EQ(ErrorOf([&] { lock.Run([] { ADD_FAILURE(); }); }).code(), ErrorCode::kLockUnavailable);
  });
  EXPECT_THAT(lock.steps, ElementsAre("take", "check", "check", "release"));
}

TEST(LockContract, ItIsValidOnlyOnTheThreadThatHoldsIt) {
  ScriptedLock lock;
  const auto expect_invalid = [&] {
    EXPECT_EQ(ErrorOf([&] { lock.EnsureValid(); }).code(), ErrorCode::kLockUnavailable);
  };
  lock.Run([&] {
    lock.EnsureValid();
    std::jthread(expect_invalid).join();
  });
  expect_invalid();
}

TEST(LockContract, FailingToReleaseChangesNoResult) {
  Warnings warnings;
  ScriptedLock lock(&warnings);
  lock.failing = "release";
  lock.Run([] {});
  EXPECT_THAT(warnings.all(), ElementsAre(HasSubstr("release failed")));
  const Error error = ErrorOf([&] { lock.Run([] { throw Error(ErrorCode::kCommitUnknown, "mine"); }); });
  EXPECT_EQ(error.code(), ErrorCode::kCommitUnknown);
  EXPECT_THAT(error.attached(), ElementsAre("release failed"));
}

TEST(LeaseRenewal, OneThatHangsDelaysNoOtherNorItsOwnStop) {
  Counter hanging;
  Counter others;
  Counter let_go;
  RenewalWorkers workers;
  const auto stuck = std::make_shared<RenewalWorkers::Renewal>(1ms, [&] {
    hanging.Add();
    let_go.WaitFor(1);
    return true;
  });
  workers.Start(stuck);
  hanging.WaitFor(1);
  workers.Stop(stuck.get());
  workers.Start(std::make_shared<RenewalWorkers::Renewal>(1ms, [&] {
    others.Add();
    return true;
  }));
  others.WaitFor(3);
  let_go.Add();
  EXPECT_EQ(hanging.count(), 1);
}

TEST(LeaseRenewal, OwnersFitPaimonsColumnAndNameTheProcess) {
  const std::string owner = NewLeaseOwner();
  EXPECT_LE(owner.size(), 36U);
  EXPECT_NE(owner, NewLeaseOwner());
  EXPECT_THAT(DescribeLeaseOwner(owner), HasSubstr(std::format("process {} on ", getpid())));
}

std::unique_ptr<Catalog> Open(std::string_view address, const std::string& warehouse, Options::Map options) {
  return OpenCatalog(address, warehouse, Options(std::move(options)), MakeLocalStorage(), {}).catalog;
}

TEST(LockPolicy, ItIsOnByDefaultForPaimonTablesAndOnAnObjectStore) {
  EXPECT_FALSE(Open("sqlite:unused.db", "/w", {})->ServicesFor({}).locks->Create({"d", "t"})->is_empty());
  const auto locks = [](const std::string& warehouse, const Options::Map& options) {
    return !Open("sqlite:unused.db", warehouse, options)
                ->ServicesFor(TableAt(KindOfPlainFiles(), {"d", "t"}, warehouse + "/t"))
                .locks->Create({"d", "t"})
                ->is_empty();
  };
  EXPECT_TRUE(locks("s3://lake/w", {}));
  EXPECT_FALSE(locks("s3://lake/w", {{"lock.enabled", "false"}}));
  EXPECT_FALSE(locks("/w", {}));
  EXPECT_TRUE(locks("/w", {{"lock.enabled", "true"}}));
  EXPECT_TRUE(Open("filesystem", "s3://lake/w", {})->ServicesFor({}).locks->Create({"d", "t"})->is_empty());
}

TEST(LockPolicy, ARegisteredFactoryIsToldWhatItLocks) {
  const auto seen = std::make_shared<LockTarget>();
  const LockFactory factory = [seen](const LockTarget& target) {
    *seen = target;
    return std::make_unique<ScriptedLock>();
  };
  const std::string name = RandomUuid();
  const auto open = [&] { return Open("sqlite:unused.db", "s3://lake/w", {{"lock.type", name}}); };
  EXPECT_THAT(ErrorOf(open).what(), HasSubstr("'lock.type' cannot be"));
  RegisterLock(name, factory);
  const std::unique_ptr<Lock> lock =
      open()->ServicesFor({}).locks->Create({"d", "t", "b", "id", "user", {{"bucket", "2"}}});
  EXPECT_NE(dynamic_cast<ScriptedLock*>(lock.get()), nullptr);
  EXPECT_THAT((std::vector{seen->database, seen->table, seen->branch, seen->table_id, seen->commit_user,
                           seen->options["bucket"]}),
              ElementsAre("d", "t", "b", "id", "user", "2"));
  EXPECT_EQ(ErrorOf([&] { RegisterLock(name, factory); }).code(), ErrorCode::kAlreadyExists);
  EXPECT_EQ(ErrorOf([&] { RegisterLock("jdbc", factory); }).code(), ErrorCode::kAlreadyExists);
}

}  // namespace
}  // namespace lochan
