#include <sys/wait.h>

#include <csignal>
#include <fstream>

#include "catalog/dry_run_catalog.h"
#include "database_fixture.h"

namespace lochan {
namespace {

using namespace std::chrono_literals;
using testing::SizeIs;

const LockTarget kOrders{"sales", "orders"};
const Options::Map kImpatient = {{"lock-acquire-timeout", "0 s"}};

struct Writer {
  explicit Writer(std::unique_ptr<Catalog> opened, const LockTarget& target = kOrders)
      : catalog(std::move(opened)), lock(catalog->ServicesFor({}).locks->Create(target)) {}

  Error Refusal() const {
    Error error = ErrorOf([&] { lock->Run([] { ADD_FAILURE(); }); });
    EXPECT_EQ(error.code(), ErrorCode::kLockUnavailable);
    return error;
  }

  void ExpectLost() const {
    EXPECT_THAT(ErrorOf([&] { lock->EnsureValid(); }).what(), HasSubstr("was lost"));
  }

  std::unique_ptr<Catalog> catalog;
  std::unique_ptr<Lock> lock;
};

class DatabaseLock : public DatabaseFixture {
 protected:
  // A lease so long that no renewal comes between the steps of a test.
  std::unique_ptr<Catalog> OpenCalm(const Hook& hook = nullptr) {
    return Open({{"lock-lease", "1 h"}, {"lock-acquire-timeout", "0 s"}}, hook);
  }

  std::vector<std::string> Owners() { return Sql("SELECT lock_owner FROM paimon_distributed_locks"); }

  void Age(int seconds) {
    Sql("UPDATE paimon_distributed_locks SET acquired_at = " +
        (GetParam() == "sqlite" ? std::format("datetime(acquired_at, '-{} seconds')", seconds)
                                : std::format("acquired_at - INTERVAL '{}' SECOND", seconds)));
  }

  void CreateOldTable() {
    Sql("CREATE TABLE paimon_distributed_locks (lock_id VARCHAR(255) NOT NULL, acquired_at TIMESTAMP DEFAULT "
        "CURRENT_TIMESTAMP NOT NULL, expire_time_seconds BIGINT DEFAULT 0 NOT NULL, PRIMARY KEY (lock_id))");
    if (GetParam() != "postgresql") return;
    EXPECT_THAT(Writer(Open()).Refusal().what(), HasSubstr("?timezone=UTC"));
    AddToAddress("?timezone=UTC");
    Sql("SET TIME ZONE 'UTC'");
  }

  void LockAsJava() {
    Sql("INSERT INTO paimon_distributed_locks (lock_id, expire_time_seconds) VALUES ('jdbc.sales.orders', "
        "480)");
  }
};

INSTANTIATE_TEST_SUITE_P(Every, DatabaseLock, kEveryDatabase, kNamedByKind);

TEST_P(DatabaseLock, SixteenProcessesThatAreAllFirstTakeTurns) {
  const ScratchDirectory scratch;
  const std::string commits = scratch.path() + "/commits";
  std::ofstream(commits).close();
  const auto commit_fifty_times = [&]() noexcept {
    const std::unique_ptr<Catalog> catalog = Open();
    for (int i = 0; i < 50; ++i) {
      const std::unique_ptr<Lock> lock = catalog->ServicesFor({}).locks->Create(kOrders);
      const Lock::Scope scope = lock->Acquire();
      const std::uintmax_t count = std::filesystem::file_size(commits);
      lock->EnsureValid();
      std::filesystem::resize_file(commits, count + 1);
    }
  };
  std::vector<pid_t> children;
  for (int i = 0; i < 16; ++i) {
    children.push_back(fork());
    if (children.back() != 0) continue;
    commit_fifty_times();
    _exit(0);
  }
  for (const pid_t child : children) waitpid(child, nullptr, 0);
  EXPECT_EQ(std::filesystem::file_size(commits), 800U);
  EXPECT_THAT(Owners(), IsEmpty());
}

TEST_P(DatabaseLock, ACommitThatMeetsNobodyTakesThreeStatements) {
  int statements = 0;
  const Writer writer(OpenCalm([&](const std::string& sql, const auto& run) {
    // MySQL may need a fourth, for a renewal that changes nothing.
    statements += GetParam() == "mysql" && sql.starts_with("SELECT") ? 0 : 1;
    run();
  }));
  writer.lock->Run([] {});
  statements = 0;
  writer.lock->Run([&] { writer.lock->EnsureValid(); });
  EXPECT_EQ(statements, 3);
}

TEST_P(DatabaseLock, TablesBranchesAndCatalogsHaveJavasIds) {
  const Writer main(Open(), {"sales", "orders", "main"});
  const Writer branch(Open(), {"sales", "orders", "b"});
  const Writer capitals(Open(), {"sales", "Orders"});
  const Writer other(Open({{"catalog-key", "k"}}));
  const Lock::Scope a = main.lock->Acquire();
  const Lock::Scope b = branch.lock->Acquire();
  const Lock::Scope c = capitals.lock->Acquire();
  const Lock::Scope d = other.lock->Acquire();
  EXPECT_THAT(Sql("SELECT lock_id FROM paimon_distributed_locks WHERE expire_time_seconds = 30"),
              testing::UnorderedElementsAre("jdbc.sales.orders", "jdbc.sales.orders$branch_b",
                                            "jdbc.sales.Orders", "k.sales.orders"));
  Writer(Open(), {std::string(200, 'd'), std::string(200, 't'), std::string(200, 'b')}).lock->Run([] {});
}

TEST_P(DatabaseLock, AWaiterSaysWhoHoldsItAndCanBeCancelled) {
  const Writer holder(OpenCalm());
  const Lock::Scope scope = holder.lock->Acquire();
  const std::string who = std::format("held by process {} on ", getpid());
  EXPECT_THAT(Writer(Open(kImpatient)).Refusal().what(), HasSubstr(who));
  std::jthread waiter(
      [&] { EXPECT_EQ(ErrorOf([&] { Writer(Open()).lock->Run([] {}); }).code(), ErrorCode::kCancelled); });
  warnings_.WaitForOne();
  cancellation_.Request();
  waiter.join();
  EXPECT_THAT(warnings_.all(), ElementsAre(HasSubstr(who)));
  holder.lock->EnsureValid();
}

TEST_P(DatabaseLock, TheLockOfAHolderThatWasKilledOnThisMachineIsFreeAtOnce) {
  const pid_t child = fork();
  if (child == 0) {
    const Writer doomed(OpenCalm());
    doomed.lock->Run([] { raise(SIGKILL); });
    _exit(1);
  }
  ASSERT_EQ(waitpid(child, nullptr, 0), child);
  Writer(Open()).lock->Run([] {});
  EXPECT_THAT(warnings_.all(), ElementsAre(HasSubstr(std::format("from process {} on ", child))));
  EXPECT_THAT(Owners(), IsEmpty());
}

TEST_P(DatabaseLock, AnExpiredLeaseCannotBeRenewedAndItsOwnerCannotReleaseTheNext) {
  const Writer slow(OpenCalm());
  const Writer next(OpenCalm());
  auto scope = std::unique_ptr<Lock::Scope>(new Lock::Scope(slow.lock->Acquire()));
  Age(3601);
  slow.ExpectLost();
  next.lock->Run([&] {
    slow.ExpectLost();
    scope.reset();
    next.lock->EnsureValid();
  });
}

TEST_P(DatabaseLock, ACheckRenewsButNeverBackwards) {
  const Writer writer(OpenCalm());
  const Lock::Scope scope = writer.lock->Acquire();
  for (int i = 0; i < 2; ++i) {
    Age(2000);
    writer.lock->EnsureValid();
  }
  Sql("UPDATE paimon_distributed_locks SET acquired_at = '2037-01-01 00:00:00'");
  writer.lock->EnsureValid();  // For MySQL this changes no row.
  EXPECT_THAT(Sql("SELECT 1 FROM paimon_distributed_locks WHERE acquired_at = '2037-01-01 00:00:00'"),
              SizeIs(1));
}

TEST_P(DatabaseLock, RenewalGoesOnInTheBackgroundBesideOneThatHangsAndAfterAFailure) {
  Counter renewals;
  Counter let_go;
  const std::unique_ptr<Catalog> catalog =
      Open({{"lock-lease", "3 s"}},
           [&, mutex = std::make_shared<std::mutex>()](const std::string& sql, const auto& run) {
             if (sql.starts_with("UPDATE")) {
               std::unique_lock numbering(*mutex);
               renewals.Add();
               const int number = renewals.count();
               numbering.unlock();
               if (number == 1) let_go.WaitFor(1);
               if (number == 2) throw Error(ErrorCode::kIo, "no reply");
             }
             run();
           });
  const std::unique_ptr<Lock> first = catalog->ServicesFor({}).locks->Create(kOrders);
  const std::unique_ptr<Lock> second = catalog->ServicesFor({}).locks->Create({"sales", "other"});
  const Lock::Scope a = first->Acquire();
  renewals.WaitFor(1);
  second->Run([&] { renewals.WaitFor(3); });
  let_go.Add();
}

TEST_P(DatabaseLock, AnInsertWhoseReplyIsLostIsTakenBack) {
  const Writer writer(OpenCalm([](const std::string& sql, const auto& run) {
    run();
    if (sql.starts_with("INSERT")) throw Error(ErrorCode::kIo, "no reply");
  }));
  EXPECT_STREQ(writer.Refusal().what(), "no reply");
  EXPECT_THAT(Owners(), IsEmpty());
}

TEST_P(DatabaseLock, AnInsertThatIsRepeatedDoesNotWaitForItself) {
  const Writer writer(OpenCalm([](const std::string& sql, const auto& run) {
    run();
    if (sql.starts_with("INSERT")) run();
  }));
  writer.lock->Run([&] { writer.lock->EnsureValid(); });
}

TEST_P(DatabaseLock, AFailedReleaseIsMadeUpForAtTheNextAcquisition) {
  bool fail = true;
  const Writer writer(OpenCalm([&](const std::string& sql, const auto& run) {
    if (sql.starts_with("DELETE") && std::exchange(fail, false)) throw Error(ErrorCode::kIo, "no reply");
    run();
  }));
  writer.lock->Run([] {});
  EXPECT_THAT(warnings_.all(), ElementsAre(HasSubstr("could not be released")));
  EXPECT_THAT(Owners(), SizeIs(1));
  writer.lock->Run([] {});
  EXPECT_THAT(Owners(), IsEmpty());
}

TEST_P(DatabaseLock, AnOldTableGetsOwnersAndJavasLeaseIsHonoured) {
  CreateOldTable();
  LockAsJava();
  EXPECT_TRUE(Open()->ServicesFor({}).locks->FindHolder(kOrders));
  InParallel(4,
             [&](int) { EXPECT_THAT(Writer(Open(kImpatient)).Refusal().what(), HasSubstr("gave no name")); });
  Age(481);
  Writer(Open(kImpatient)).lock->Run([&] { EXPECT_THAT(Owners(), ElementsAre(HasSubstr(":"))); });
}

TEST_P(DatabaseLock, AnUpgradeThatAnotherWriterMadeFirstIsAccepted) {
  CreateOldTable();
  Sql("ALTER TABLE paimon_distributed_locks ADD COLUMN lock_owner VARCHAR(36)");
  bool altered = false;
  const Writer writer(OpenCalm([&](const std::string& sql, const auto& run) {
    if (sql.starts_with("CREATE")) return;
    if (sql.starts_with("COLUMNS") && !altered) return;  // As if it had looked before the other's change.
    altered = altered || sql.starts_with("ALTER");
    run();
  }));
  writer.lock->Run([] {});
  EXPECT_TRUE(altered);
}

TEST_P(DatabaseLock, SessionsInOtherTimeZonesAgreeOnALeasesAge) {
  Writer(Open()).lock->Run([] {});
  for (const std::string zone : {"+11:00", "-11:00"}) {
    if (GetParam() == "postgresql") Sql("SET TIME ZONE INTERVAL '" + zone + "'");
    if (GetParam() == "mysql") Sql("SET time_zone = '" + zone + "'");
    LockAsJava();
    Writer(Open(kImpatient)).Refusal();
    Age(481);
    Writer(Open(kImpatient)).lock->Run([] {});
  }
}

TEST_P(DatabaseLock, OnlyASilentHoldersLockIsBroken) {
  const std::unique_ptr<Catalog> catalog = Open();
  EXPECT_FALSE(catalog->ServicesFor({}).locks->Break(kOrders, 0s));
  EXPECT_FALSE(HasTable("paimon_distributed_locks"));
  const Writer holder(OpenCalm());
  const Lock::Scope scope = holder.lock->Acquire();
  EXPECT_FALSE(catalog->ServicesFor({}).locks->Break(kOrders, 20min));
  Age(1200);
  EXPECT_TRUE(MakeDryRunCatalog(Open())->ServicesFor({}).locks->Break(kOrders, 20min));
  EXPECT_TRUE(MakeDryRunCatalog(Open())->ServicesFor({}).locks->Create(kOrders)->is_empty());
  EXPECT_THAT(catalog->ServicesFor({}).locks->Break(kOrders, 20min).value().description,
              HasSubstr(std::to_string(getpid())));
  holder.ExpectLost();
}

TEST_P(DatabaseLock, DroppedConnectionsLoseNoLease) {
  const Writer writer(OpenCalm());
  writer.lock->Run([] {});
  DropConnections();
  writer.lock->Run([&] {
    DropConnections();
    writer.lock->EnsureValid();
    DropConnections();
  });
  EXPECT_THAT(Owners(), IsEmpty());
  EXPECT_THAT(warnings_.all(), IsEmpty());
}

}  // namespace
}  // namespace lochan
