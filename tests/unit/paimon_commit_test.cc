#include <arrow/record_batch.h>

#include <atomic>
#include <utility>

#include "base/text.h"
#include "hooked_storage.h"
#include "lochan/lake.h"
#include "schema/rows.h"
#include "storage/bulk.h"
#include "table/paimon/maintain/compact.h"
#include "table/paimon/maintain/tags.h"
#include "table/paimon/metadata/binary_row.h"
#include "warnings.h"

namespace lochan::paimon {
namespace {

using Ids = std::vector<std::int64_t>;

class OneBatch final : public RowSource {
 public:
  explicit OneBatch(std::int64_t id) : batch_(ToBatch({{"id", {TypeKind::kBigInt}}}, {{id}})) {}
  std::shared_ptr<arrow::RecordBatch> Next() override { return std::exchange(batch_, nullptr); }

 private:
  std::shared_ptr<arrow::RecordBatch> batch_;
};

// A lock that excludes nobody, and tells each of its steps.
class TellingLock final : public Lock {
 public:
  TellingLock(std::function<void(const std::string&)> tell, Listener* listener)
      : Lock(listener), tell_(std::move(tell)) {}

 private:
  void Take() override { tell_("take"); }
  void Check() override { tell_("check"); }
  void Release() override { tell_("release"); }

  std::function<void(const std::string&)> tell_;
};

// The writer under test has hooked storage and a telling lock. `Other()` is another process, with neither.
class PaimonCommit : public testing::Test {
 protected:
  void SetUp() override {
    Other("CREATE TABLE t (id BIGINT PRIMARY KEY)");
    session_.Set("commit.min-retry-wait", "0 ms");
    storage_->before = [this](std::string_view call, const std::string& path) {
      Tell(std::format("{} {}", call, path.substr(location_.size() + 1)));
    };
  }

  void Other(const std::string& script) {
    Lake({.warehouse = scratch_.path(), .catalog = "filesystem"}).Script(script, [](auto, auto&) {});
  }

  Ids Query(const std::string& sql = "SELECT id FROM t ORDER BY id") {
    Lake lake({.warehouse = scratch_.path(), .catalog = "filesystem"});
    const Result result = lake.Sql(sql);
    Ids ids;
    while (const auto batch = result.Next()) {
      for (std::int64_t row = 0; row < batch->num_rows(); ++row)
        ids.push_back(std::get<std::int64_t>(ValueAt(*batch->column(0), row)));
    }
    return ids;
  }

  std::shared_ptr<const PaimonTable> Open() {
    const Context context{.cancellation = &cancellation_, .listener = &warnings_};
    const auto new_commit = [=, this](const LockTarget& target, std::shared_ptr<const History> history) {
      targets_.push_back(target);
      const auto tell = [this](const std::string& step) { Tell(step); };
      return MakeFileCommit(std::make_unique<TellingLock>(tell, &warnings_), std::move(history), context);
    };
    return PaimonTable::Open({{"default", "t"}, "its-id", location_}, {}, {storage_, context, session_},
                             new_commit);
  }

  WriteSummary Insert(std::int64_t id, WriteMode::Kind kind = WriteMode::Kind::kAppend) {
    OneBatch rows(id);
    return Open()->Write({kind}, &rows);
  }

  /// Does `action` at the `nth` step that starts so, or at every one if `nth` is 0.
  void On(const std::string& start, int nth, const std::function<void()>& action) {
    actions_.emplace_back([=, seen = 0](const std::string& step) mutable {
      if (step.starts_with(start) && (++seen == nth || nth == 0)) action();
    });
  }

  static void Break() { throw Error(ErrorCode::kIo, "It broke."); }

  /// The steps that start with any of `starts`, cut down to that.
  std::vector<std::string> Steps(const std::vector<std::string>& starts) const {
    std::vector<std::string> found;
    for (const std::string& step : steps_) {
      for (const std::string& start : starts) {
        if (step.starts_with(start)) found.push_back(start);
      }
    }
    return found;
  }

  std::vector<std::string> Files(const std::string& directory = "") const {
    std::vector<std::string> paths;
    for (const FileInfo& file :
         ListAll(*MakeLocalStorage(), {.prefix = JoinPath(location_, directory) + "/", .recursive = true})
             .files)
      paths.push_back(file.path);
    return paths;
  }

  Warnings warnings_;
  Cancellation cancellation_;
  Options session_;
  std::shared_ptr<HookedStorage> storage_ = std::make_shared<HookedStorage>();
  std::vector<LockTarget> targets_;
  std::vector<std::string> steps_;

 private:
  void Tell(const std::string& step) {
    const std::scoped_lock lock(mutex_);
    steps_.push_back(step);
    for (const auto& action : actions_) action(step);
  }

  ScratchDirectory scratch_;
  std::string location_ = scratch_.path() + "/default.db/t";
  std::mutex mutex_;
  std::vector<std::function<void(const std::string&)>> actions_;
};

TEST_F(PaimonCommit, EachEntryPointHoldsTheLockFromReadingTheHeadToPublishing) {
  Other("INSERT INTO t VALUES (1); INSERT INTO t VALUES (2)");
  const auto table = Open();
  Committer committer(*table);
  const Snapshot first = table->history().Require(1);
  const std::vector<Manifest> manifests = table->manifests().Of(first);
  const std::vector<std::pair<std::function<Committed()>, Ids>> calls = {
      {[&] { return committer.ReplaceManifests(table->history().Find(2).value(), manifests, {}, 1); }, {1}},
      {[&] { return committer.Overwrite({}, {{}}); }, {}},
      {[&] {
         return committer.RollBackAsLatest(table->history().Find(2).value(), true, nullptr,
                                           [](auto, auto&) {});
       },
       {1, 2}},
      {[&] {
         Other("INSERT INTO t VALUES (3)");
         return committer.CompactManifests();
       },
       {1, 2, 3}}};
  for (const auto& [call, rows] : calls) {
    steps_.clear();
    EXPECT_TRUE(call().snapshot);
    EXPECT_THAT(Steps({"take", "read snapshot/LATEST", "check", "create snapshot/", "release"}),
                ElementsAre("take", "read snapshot/LATEST", "check", "create snapshot/", "release"));
    EXPECT_EQ(Query(), rows);
  }
  EXPECT_FALSE(committer.CompactManifests().snapshot);
  EXPECT_FALSE(committer.ReplaceManifests(first, manifests, {}, 1).snapshot);
}

TEST_F(PaimonCommit, AppendAndCompactUseSeparateScopesAndTheRestIsOutsideThem) {
  Other("INSERT INTO t VALUES (1)");
  for (const auto& [key, value] : {std::pair("num-sorted-run.compaction-trigger", "1"),
                                   {"partition.end-input-to-done", "true"},
                                   {"snapshot.num-retained.min", "1"},
                                   {"snapshot.num-retained.max", "2"}})
    session_.Set(key, value);
  Insert(2);
  EXPECT_THAT(Steps({"take", "create snapshot/", "release", "write _SUCCESS", "delete snapshot/"}),
              ElementsAre("take", "create snapshot/", "release", "write _SUCCESS", "take", "create snapshot/",
                          "release", "delete snapshot/"));
}

TEST_F(PaimonCommit, TheLockIsMadeFromTheTablesIdentityAndTheOptionsInForce) {
  Insert(1);
  ASSERT_EQ(targets_.size(), 1U);
  const LockTarget& target = targets_[0];
  EXPECT_EQ(target.database + "." + target.table + " " + target.table_id, "default.t its-id");
  EXPECT_EQ(target.commit_user, Open()->Current()->commit_user);
  EXPECT_EQ(target.options.at("bucket"), "1");
  EXPECT_EQ(target.options.at("commit.min-retry-wait"), "0 ms");
}

TEST_F(PaimonCommit, ACommitOutsideAScopeTakesAndChecksTheLock) {
  Other("INSERT INTO t VALUES (1)");
  const auto table = Open();
  Snapshot next = table->Current().value();
  EXPECT_FALSE(table->NewCommit("me")->Commit(next));
  ++next.id;
  EXPECT_TRUE(table->NewCommit("me")->Commit(next));
  EXPECT_THAT(Steps({"take", "check", "release"}),
              ElementsAre("take", "check", "release", "take", "check", "release"));
}

TEST_F(PaimonCommit, TheHeadIsReadAfterTheLockIsTaken) {
  On("take", 1, [&] { Other("INSERT INTO t VALUES (1)"); });
  const WriteSummary summary = Insert(2);
  EXPECT_EQ(summary.snapshot_id, 2);
  EXPECT_EQ(summary.attempts, 1);
  EXPECT_THAT(Query(), ElementsAre(1, 2));
}

TEST_F(PaimonCommit, FailingToAcquireIsRetriedUpToTheLimitAndLeavesNothing) {
  Other("INSERT INTO t VALUES (1); INSERT INTO t VALUES (2); CALL sys.expire_snapshots('t', 1)");
  const std::vector<std::string> before = Files();
  session_.Set("commit.max-retries", "2");
  On("take", 0, Break);
  const Error error = ErrorOf([&] { Insert(3); });
  EXPECT_EQ(error.code(), ErrorCode::kLockUnavailable);
  EXPECT_THAT(error.what(), HasSubstr("3 attempts"));
  EXPECT_THAT(Steps({"take", "release"}), ElementsAre("take", "take", "take"));
  EXPECT_EQ(Files(), before);
}

TEST_F(PaimonCommit, ACancellationWhileAcquiringIsNotRetried) {
  On("take", 0, [] { throw Error(ErrorCode::kCancelled, ""); });
  EXPECT_EQ(ErrorOf([&] { Insert(1); }).code(), ErrorCode::kCancelled);
  EXPECT_EQ(Steps({"take"}).size(), 1U);
  EXPECT_EQ(Files().size(), 1U);
}

TEST_F(PaimonCommit, ALostLeaseStopsThePublicationAndIsRetried) {
  On("check", 1, Break);
  EXPECT_EQ(Insert(1).attempts, 2);
  EXPECT_THAT(Steps({"take", "create snapshot/"}), ElementsAre("take", "take", "create snapshot/"));
}

class LostReply : public PaimonCommit {
  void SetUp() override {
    PaimonCommit::SetUp();
    storage_->after = [](std::string_view call, const std::string& /*path*/) {
      if (call == "create") Break();
    };
  }
};

TEST_F(LostReply, IsRememberedAcrossAFailureToAcquire) {
  On("take", 2, [&] {
    Other("INSERT INTO t VALUES (2)");
    Break();
  });
  EXPECT_EQ(Insert(1).snapshot_id, 1);
  EXPECT_THAT(Query("SELECT snapshot_id FROM \"t$snapshots\""), ElementsAre(1, 2));
  EXPECT_THAT(Query(), ElementsAre(1, 2));
}

TEST_F(LostReply, IsLookedUpEvenAfterACancellation) {
  On("release", 1, [&] { cancellation_.Request(); });
  EXPECT_EQ(Insert(1).snapshot_id, 1);
}

TEST_F(LostReply, IsUnknownAndKeepsItsFilesIfItCannotBeLookedUp) {
  On("release", 1, [&] {
    storage_->before = [](std::string_view call, const auto&) { call == "read" ? Break() : void(); };
  });
  EXPECT_EQ(ErrorOf([&] { Insert(1); }).code(), ErrorCode::kCommitUnknown);
  EXPECT_THAT(Query(), ElementsAre(1));
}

TEST_F(PaimonCommit, ManifestsAreWrittenAndMergedOnceOverAllAttempts) {
  Other(
      "SET 'write-only' = true; INSERT INTO t VALUES (1); INSERT INTO t VALUES (2); INSERT INTO t VALUES "
      "(3)");
  session_.Set("write-only", "true");
  session_.Set("manifest.merge-min-count", "3");
  On("create snapshot/", 1, [&] { Other("SET 'write-only' = true; INSERT INTO t VALUES (4)"); });
  On("take", 2, Break);
  EXPECT_EQ(Insert(5).attempts, 3);
  EXPECT_EQ(Steps({"write manifest/manifest-"}).size() - Steps({"write manifest/manifest-list"}).size(), 2U);
  const auto table = Open();
  EXPECT_EQ(table->manifests().Of(*table->Current()).size(), 3U);
  EXPECT_EQ(Files("manifest").size(), 5 * 3 + 1U);  // The lists of the lost attempt are gone.
  EXPECT_THAT(Query(), ElementsAre(1, 2, 3, 4, 5));
}

TEST_F(PaimonCommit, AFailureToPrepareIsFinalAndReleasesTheLock) {
  On("write manifest/manifest-list", 2, Break);  // The first is written before the lock is taken.
  EXPECT_EQ(ErrorOf([&] { Insert(1); }).code(), ErrorCode::kIo);
  EXPECT_THAT(Steps({"take", "release"}), ElementsAre("take", "release"));
  EXPECT_EQ(Files().size(), 1U);
}

TEST_F(PaimonCommit, AFailureToReleaseChangesNothing) {
  session_.Set("partition.end-input-to-done", "true");
  On("release", 0, Break);
  const WriteSummary summary = Insert(1);
  EXPECT_EQ(summary.attempts, 1);
  EXPECT_EQ(summary.marked_partitions, 1);
  EXPECT_THAT(warnings_.all(), ElementsAre(HasSubstr("could not be released")));
}

TEST_F(PaimonCommit, AWriterThatStalledUntilItsIdHadExpiredDoesNotLoseItsRows) {
  for (const std::int64_t id : {10, 20}) {  // Before the table's first snapshot, and after it.
    On("create snapshot/", 1, [&, id] {
      Other(std::format(
          "INSERT INTO t VALUES ({0} + 1); INSERT INTO t VALUES ({0} + 2); INSERT INTO t VALUES ({0} + 3);"
          "CALL sys.expire_snapshots('t', 1)",
          id));
    });
    EXPECT_EQ(Insert(id).attempts, 2);
  }
  EXPECT_THAT(Query(), ElementsAre(10, 11, 12, 13, 20, 21, 22, 23));
}

TEST_F(PaimonCommit, AStalledWriterDoesNotBuildOnAnotherStalledWritersSnapshot) {
  Other("INSERT INTO t VALUES (1)");
  const auto table = Open();
  const std::string first = table->Current()->text;
  On("create snapshot/", 1, [&] {
    Other(
        "INSERT INTO t VALUES (2); INSERT INTO t VALUES (3); INSERT INTO t VALUES (4); CALL "
        "sys.expire_snapshots('t', 1)");
    MakeLocalStorage()->Write(table->history().SnapshotPath(1), first);
  });
  EXPECT_EQ(Insert(5).snapshot_id, 5);
  EXPECT_THAT(Query(), ElementsAre(1, 2, 3, 4, 5));
}

TEST_F(PaimonCommit, AnOverwriteReplacesWhatWasCommittedWhileItRetried) {
  On("create snapshot/", 1, [&] { Other("INSERT INTO t VALUES (1)"); });
  Insert(2, WriteMode::Kind::kOverwrite);
  EXPECT_THAT(Query(), ElementsAre(2));
}

TEST_F(PaimonCommit, ACompactionOfReplacedFilesIsAConflictAndBringsNothingBack) {
  Other("INSERT INTO t VALUES (1); INSERT INTO t VALUES (2)");
  On("take", 1, [&] { Other("INSERT OVERWRITE t VALUES (3)"); });
  const auto table = Open();
  Committer committer(*table);
  EXPECT_EQ(ErrorOf([&] { Compact(*table, committer, {{}}, Compaction::kFull); }).code(),
            ErrorCode::kConflict);
  EXPECT_THAT(Query(), ElementsAre(3));
  EXPECT_EQ(Files("bucket-0").size(), 3U);
}

TEST_F(PaimonCommit, AWriteIsRefusedIfItsTableWasRescaledMeanwhile) {
  On("take", 1, [&] { Other("ALTER TABLE t SET TBLPROPERTIES ('bucket' = '2')"); });
  EXPECT_EQ(ErrorOf([&] { Insert(1); }).code(), ErrorCode::kConflict);
  EXPECT_THAT(Query(), IsEmpty());
}

TEST_F(PaimonCommit, AWriteIsRefusedIfItsTableWasReplacedSinceItWasOpened) {
  const auto table = Open();
  Other("DROP TABLE t; CREATE TABLE t (id BIGINT)");
  OneBatch rows(1);
  EXPECT_EQ(ErrorOf([&] { table->Write({}, &rows); }).code(), ErrorCode::kConflict);
  EXPECT_THAT(Query(), IsEmpty());
}

TEST_F(PaimonCommit, ATagThatExpiryOvertakesIsWithdrawn) {
  Other("INSERT INTO t VALUES (1); INSERT OVERWRITE t VALUES (2)");
  const auto table = Open();
  const Snapshot first = table->history().Require(1);
  On("create tag/", 1, [&] { Other("CALL sys.expire_snapshots('t', 1)"); });
  EXPECT_EQ(ErrorOf([&] { CreateTag(*table, "late", first); }).code(), ErrorCode::kNotFound);
  EXPECT_THAT(Files("tag"), IsEmpty());
}

// Each write also compacts and expires, so those steps fail too.
TEST_F(PaimonCommit, WhicheverStorageCallFailsTheTableIsWhole) {
  for (const auto& [key, value] : {std::pair("num-sorted-run.compaction-trigger", "1"),
                                   {"manifest.merge-min-count", "2"},
                                   {"snapshot.num-retained.min", "1"},
                                   {"snapshot.num-retained.max", "1"}})
    session_.Set(key, value);
  Ids expected;
  std::int64_t id = 0;
  int failures = 0;
  for (HookedStorage::Hook* hook : {&storage_->before, &storage_->after}) {
    for (int failing = 1;; ++failing) {
      ASSERT_LT(failing, 300);
      std::atomic<int> calls = 0;
      *hook = [&](auto, const auto&) { ++calls == failing ? Break() : void(); };
      try {
        Insert(++id);
        expected.push_back(id);
      } catch (const Error& error) {
        ASSERT_EQ(error.code(), ErrorCode::kIo) << error.what();
        ++failures;
      }
      *hook = nullptr;
      Insert(++id);  // It catches up on expiry, or each write would make more calls than the last.
      expected.push_back(id);
      ASSERT_EQ(Query(), expected) << "call " << failing;
      if (calls < failing) break;
    }
  }
  EXPECT_GT(failures, 10);
  EXPECT_GT(expected.size(), 40U);
  EXPECT_EQ(Files("bucket-0").size(), 1U);  // What a failed expiry left, a later one took.
}

TEST(PaimonBinaryRow, HasJavasBytesAndReadsBack) {
  EXPECT_EQ(EncodeRow({}, {}), std::string(12, '\0'));
  EXPECT_EQ(EncodeRow({{"", {TypeKind::kInt}}}, std::vector<Value>{std::int64_t{10}}),
            DecodeHex("0000000100000000000000000a00000000000000"));
  const std::vector<Field> fields =
      ParseType(
          "ROW<a TINYINT, b STRING, c STRING, d DECIMAL(30, 2), e TIMESTAMP(9), f FLOAT, g TIMESTAMP(6)>")
          .children;
  const std::vector<Value> values = {std::int64_t{-1},
                                     std::string("seven.."),
                                     std::string("eight..."),
                                     -PowerOfTen(29),
                                     std::int64_t{-1},
                                     0.5,
                                     {}};
  const std::string row = EncodeRow(fields, values);
  EXPECT_TRUE(DecodeRow(row, fields) == values);
  EXPECT_EQ(ErrorOf([&] { DecodeRow(row.substr(0, row.size() - 12), fields); }).code(), ErrorCode::kCorrupt);
}

}  // namespace
}  // namespace lochan::paimon
