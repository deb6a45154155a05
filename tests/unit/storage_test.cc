#include <arrow/buffer.h>

#include <random>

#include "base/tasks/task_window.h"
#include "storage/bulk.h"
#include "storage/input_file.h"
#include "storage/stores.h"
#include "support.h"

namespace lochan {
namespace {

// The parameter is the variable that holds a server's endpoint, or nothing for local disk.
class EveryStorage : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (!GetParam().empty()) {
      const char* endpoint = std::getenv(GetParam().c_str());
      if (endpoint == nullptr) GTEST_SKIP() << "./run test starts the server and sets " << GetParam();
      root_ = Connect(endpoint) + "/" + RandomUuid();
    }
    storage_ = OpenStorage(options_, {});
  }

  // Sets the options for the server, and gives its bucket. tools/clouds.py has the same names and keys.
  std::string Connect(const std::string& endpoint) {
    if (GetParam().ends_with("GCS")) {
      options_ = Options({{"gcs.endpoint", endpoint},
                          {"gcs.hmac-access-id", "test"},
                          {"gcs.hmac-secret", "lochan-test-secret"}});
      return "gs://lake";
    }
    if (GetParam().contains("AZUR") || GetParam().ends_with("HNS")) {
      const std::string account = GetParam().ends_with("HNS") ? "hns" : "flat";
      options_ = Options(
          {{"azure.endpoint", endpoint + "/" + account}, {"azure.account-key", "bG9jaGFuLXRlc3Qtc2VjcmV0"}});
      return std::format("abfss://lake@{}.dfs.core.windows.net", account);
    }
    options_.Set("s3.endpoint", endpoint);
    return "s3://lake";
  }

  std::string Path(std::string_view relative) const { return JoinPath(root_, relative); }

  void Put(const std::vector<std::string>& names) {
    ForEach({}, 16, names.size(), [&](std::size_t i) { storage_->Write(Path(names[i]), "x"); });
  }

  std::vector<std::string> Names(const std::vector<FileInfo>& files) const {
    std::vector<std::string> names;
    names.reserve(files.size());
    for (const FileInfo& file : files) names.push_back(file.path.substr(root_.size() + 1));
    return names;
  }

  std::vector<std::string> AllNames() {
    return Names(ListAll(*storage_, {.prefix = root_ + "/", .recursive = true, .skip_hidden = true}).files);
  }

  StagedFile Stage(std::string_view name, std::string_view bytes) {
    const std::unique_ptr<StagedOutput> output = storage_->Stage(Path(name), Path("_staging"));
    output->Write(bytes);
    return output->Finish();
  }

  ScratchDirectory scratch_;
  std::string root_ = scratch_.path();
  Options options_;
  std::shared_ptr<Storage> storage_;
};

INSTANTIATE_TEST_SUITE_P(On, EveryStorage,
                         testing::Values("", "LOCHAN_TEST_S3LAB", "LOCHAN_TEST_MINIO", "LOCHAN_TEST_AZURITE",
                                         "LOCHAN_TEST_AZURE", "LOCHAN_TEST_HNS", "LOCHAN_TEST_GCS"),
                         [](const auto& each) {
                           return each.param.empty() ? "DISK" : each.param.substr(12);
                         });

TEST_P(EveryStorage, WhatIsMissingIsAbsentAndCanBeDeleted) {
  EXPECT_FALSE(storage_->Stat(Path("a/b")));
  EXPECT_FALSE(storage_->ReadAll(Path("a/b")));
  EXPECT_THAT(AllNames(), IsEmpty());
  storage_->Delete(Path("a/b"));
}

TEST_P(EveryStorage, ListsOneLevelOrAllFromAPrefixOrAKey) {
  Put({"a", "d=1/x", "d=1/y/z", "d=10/x", "d=2/x"});
  const ListPage level = ListAll(*storage_, {.prefix = root_ + "/"});
  EXPECT_THAT(Names(level.files), ElementsAre("a"));
  EXPECT_THAT(level.directories, ElementsAre(Path("d=1"), Path("d=10"), Path("d=2")));
  EXPECT_THAT(ListAll(*storage_, {.prefix = Path("d=1")}).directories,
              ElementsAre(Path("d=1"), Path("d=10")));
  EXPECT_THAT(
      Names(
          ListAll(*storage_, {.prefix = root_ + "/", .recursive = true, .start_after = Path("d=1/x")}).files),
      ElementsAre("d=1/y/z", "d=10/x", "d=2/x"));
}

TEST_P(EveryStorage, NamesStayTextThroughEveryCall) {
  const std::vector<std::string> names = {" a b /f", "%2F%/f", "&amp;<x>/f", "?q=1#f/f", "a+b/f", "雪/f"};
  std::vector<std::string> paths;
  for (const std::string& name : names) {
    storage_->Publish(Stage(name, name));
    EXPECT_EQ(storage_->ReadAll(Path(name)), name);
    paths.push_back(Path(name));
  }
  EXPECT_EQ(AllNames(), names);
  DeleteFiles(*storage_, paths, {}, 4);
  EXPECT_THAT(AllNames(), IsEmpty());
}

TEST_P(EveryStorage, ListsAnyChoiceOfTreesAcrossPagesAndDeletesInBatches) {
  std::map<std::string, std::vector<std::string>> model;
  std::vector<std::string> all;
  for (int directory = 0; directory < 400; ++directory) {
    // `k=7-` sorts between `k=7` and its files, and one directory is larger than a page.
    const std::string name = std::format("k={}{}", directory / 2, directory % 2 == 0 ? "" : "-");
    for (int file = 0; file < (directory == 50 ? 1100 : directory % 5); ++file) {
      all.push_back(model[name].emplace_back(std::format("{}/{:04}", name, file)));
    }
    model[name];
  }
  Put(all);
  std::mt19937 random(5);
  for (const unsigned one_in : {1U, 2U, 5U, 100U}) {
    std::vector<std::string> chosen;
    for (const auto& [name, files] : model) {
      if (random() % one_in == 0) chosen.push_back(Path(name));
    }
    std::ranges::shuffle(chosen, random);
    const std::vector<std::vector<FileInfo>> trees = ListTrees(*storage_, chosen, {}, 8);
    for (std::size_t i = 0; i < chosen.size(); ++i)
      EXPECT_EQ(Names(trees[i]), model[std::string(FileNameOf(chosen[i]))]);
  }
  EXPECT_EQ(AllNames().size(), all.size());
  std::vector<std::string> paths;
  for (const std::string& name : AllNames()) paths.push_back(Path(name));
  DeleteFiles(*storage_, paths, {}, 8);
  EXPECT_THAT(AllNames(), IsEmpty());
}

TEST_P(EveryStorage, ReadsRangesOfTheFileThatWasListed) {
  storage_->Write(Path("f"), "0123456789");
  const FileInfo file = storage_->Stat(Path("f")).value_or(FileInfo());
  EXPECT_EQ(storage_->Read(file, 3, 4)->ToString(), "3456");
  EXPECT_THAT(ErrorOf([&] { storage_->Read(file, 8, 5); }).what(), HasSubstr(file.path));
  storage_->Write(Path("f"), "another file");
  EXPECT_THAT(ErrorOf([&] { storage_->Read(file, 3, 4); }).what(), HasSubstr("replaced"));
}

TEST_P(EveryStorage, RangesThatWereFetchedAheadNeedNoRequest) {
  storage_->Write(Path("f"), "0123456789");
  InputFile file(storage_, storage_->Stat(Path("f")).value_or(FileInfo()));
  file.Preload({{6, 2}, {1, 2}});
  storage_->Delete(Path("f"));
  EXPECT_EQ(file.Read({2, 5})->ToString(), "23456");
  EXPECT_EQ(ErrorOf([&] { file.Read({0, 2}); }).code(), ErrorCode::kNotFound);
  EXPECT_EQ(ErrorOf([&] { file.Read({9, 2}); }).code(), ErrorCode::kCorrupt);
}

TEST_P(EveryStorage, OfManyCreatorsOneWins) {
  std::vector<int> won(16);
  ForEach({}, 16, 16,
          [&](std::size_t i) { won[i] = storage_->Create(Path("d/f"), std::to_string(i)) ? 1 : 0; });
  EXPECT_EQ(std::ranges::count(won, 1), 1);
  EXPECT_EQ(storage_->ReadAll(Path("d/f")), std::to_string(std::ranges::find(won, 1) - won.begin()));
  EXPECT_THAT(AllNames(), ElementsAre("d/f"));
}

TEST_P(EveryStorage, AStagedFileIsInvisibleUntilAnotherClientPublishesIt) {
  std::string bytes(17 << 20, 'a');
  bytes.back() = 'z';
  const StagedFile staged = Stage("d/f", bytes);
  EXPECT_THAT(AllNames(), IsEmpty());
  OpenStorage(options_, {})->Publish(staged);
  EXPECT_TRUE(storage_->ReadAll(Path("d/f")) == bytes);
}

TEST_P(EveryStorage, PublishingTwiceIsHarmlessAndNeverBringsAFileBack) {
  const StagedFile staged = Stage("f", "x");
  storage_->Publish(staged);
  storage_->Publish(staged);
  storage_->Discard(staged);
  EXPECT_THAT(AllNames(), ElementsAre("f"));
  storage_->Delete(Path("f"));
  EXPECT_EQ(ErrorOf([&] { storage_->Publish(staged); }).code(), ErrorCode::kNotFound);
  EXPECT_THAT(AllNames(), IsEmpty());
}

TEST_P(EveryStorage, ADiscardedFileCannotBePublishedEvenIfItsNameIsTaken) {
  const StagedFile staged = Stage("f", "ours");
  storage_->Discard(staged);
  storage_->Discard(staged);
  storage_->Write(Path("f"), "another's");
  EXPECT_EQ(ErrorOf([&] { storage_->Publish(staged); }).code(), ErrorCode::kNotFound);
}

TEST_P(EveryStorage, WhatIsStagedIsListedUntilItIsPublishedOrDiscarded) {
  storage_->Write(Path("empty"), "");
  const StagedFile published = Stage("a", "x");
  const StagedFile discarded = Stage("b", "y");
  EXPECT_FALSE(storage_->Stat(Path("a")));
  EXPECT_THAT(storage_->ListStaged(root_), testing::SizeIs(2));
  EXPECT_TRUE(storage_->IsStaged(published));
  storage_->Publish(published);
  storage_->Discard(discarded);
  EXPECT_FALSE(storage_->IsStaged(published));
  EXPECT_FALSE(storage_->IsStaged(discarded));
  EXPECT_THAT(storage_->ListStaged(root_), IsEmpty());
}

TEST_P(EveryStorage, ARepeatedPublishLeavesTheFileAsItWasListed) {
  const StagedFile staged = Stage("f", "x");
  storage_->Publish(staged);
  const FileInfo listed = ListAll(*storage_, {.prefix = Path("f")}).files.at(0);
  storage_->Publish(staged);
  EXPECT_EQ(storage_->Stat(Path("f")).value_or(FileInfo()).etag, listed.etag);
  CopyFile(*storage_, listed, Path("copy"), Path("_staging"));
  EXPECT_EQ(storage_->ReadAll(Path("copy")), "x");
}

TEST_P(EveryStorage, AFileCanBePublishedOverAnother) {
  storage_->Write(Path("f"), "old");
  const StagedFile staged = Stage("f", "new");
  EXPECT_EQ(storage_->ReadAll(Path("f")), "old");
  storage_->PublishOver(staged);
  EXPECT_EQ(storage_->ReadAll(Path("f")), "new");
}

// The endpoint is one that any attempt to connect would refuse, with another message.
TEST(BatchDeleteTest, IsFoundAndCheckedWithoutConnecting) {
  const std::shared_ptr<Storage> storage =
      OpenStorage(Options(Options::Map{{"s3.endpoint", "unusable://"}}), {});
  EXPECT_EQ(storage->batch_deleter("/local/file"), nullptr);
  EXPECT_NE(storage->batch_deleter("oss://bucket/key"), nullptr);
  BatchDeleter* deleter = storage->batch_deleter("s3://bucket/key");
  ASSERT_NE(deleter, nullptr);

  const auto refusal = [&](const std::vector<std::string>& paths) -> std::string {
    return ErrorOf([&] { deleter->Delete(paths); }).what();
  };
  std::vector<std::string> many(1001);
  for (std::size_t i = 0; i < many.size(); ++i) many[i] = std::format("s3://bucket/{}", i);
  EXPECT_THAT(refusal(many), HasSubstr("at most 1000"));
  EXPECT_THAT(refusal({"s3://bucket/a", "s3://other/a"}), HasSubstr("one bucket"));
  EXPECT_THAT(refusal({"s3://bucket/a", "oss://bucket/a"}), HasSubstr("one bucket"));
  EXPECT_THAT(refusal({"s3://bucket/a", "s3://bucket/a"}), HasSubstr("twice"));
  EXPECT_THAT(refusal({"s3://bucket/a"}), HasSubstr("must start with http"));
}

TEST(CoalesceTest, JoinsNearRangesUpToALength) {
  EXPECT_THAT(CoalesceRanges({{30, 5}, {0, 10}, {12, 8}, {50, 0}, {35, 30}, {40, 5}}, 2, 20),
              ElementsAre(ByteRange{0, 20}, ByteRange{30, 5}, ByteRange{35, 30}));
}

}  // namespace
}  // namespace lochan
