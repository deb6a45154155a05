#include <random>
#include <regex>

#include "input/plain_cells.h"
#include "options/option_list.h"
#include "schema/partition_names.h"
#include "schema/value_text.h"
#include "support.h"

namespace lochan {
namespace {

std::string Respell(std::string_view type_name, std::string_view text,
                    Spelling spelling = Spelling::kPaimon) {
  const DataType type = ParseType(type_name);
  const std::optional<Value> value = ParseValue(type, text);
  return value ? FormatValue(type, *value, spelling) : "refused";
}

TEST(PlainDecimalTest, TakesOnlyDigitsWithASignAndAPoint) {
  const std::regex plain(R"((-?)(\d+)(?:\.(\d+))?)");
  constexpr std::string_view kBytes = "01234567890123456789..-/:\x1E\xB0\xFF";
  std::minstd_rand random(7);  // NOLINT(bugprone-random-generator-seed)
  for (int round = 0; round < 20'000; ++round) {
    std::string text(random() % 12, '\0');
    for (char& byte : text) byte = kBytes[random() % kBytes.size()];
    std::smatch parts;
    const std::optional<PlainDecimal> number = PlainDecimal::Parse(text);
    ASSERT_EQ(number.has_value(), std::regex_match(text, parts, plain)) << text;
    if (!number) continue;
    EXPECT_EQ(number->unscaled(), std::stoll(parts.str(1) + parts.str(2) + parts.str(3))) << text;
    EXPECT_EQ(number->whole, parts.length(2)) << text;
    EXPECT_EQ(number->scale, parts.length(3)) << text;
  }
}

TEST(ValueTextTest, SpellsValuesAsJavaDoes) {
  EXPECT_EQ(Respell("DOUBLE", "1"), "1.0");
  EXPECT_EQ(Respell("DOUBLE", "12345678"), "1.2345678E7");
  EXPECT_EQ(Respell("DOUBLE", "0.0001"), "1.0E-4");
  EXPECT_EQ(Respell("FLOAT", "0.1"), "0.1");
  EXPECT_EQ(Respell("DECIMAL(4,2)", "1.5"), "1.50");
  EXPECT_EQ(Respell("DECIMAL(4,2)", "-5e-2"), "-0.05");
  EXPECT_EQ(Respell("BOOLEAN", "Y"), "true");
  EXPECT_EQ(Respell("TIME", "10:15"), "10:15:00");
  EXPECT_EQ(Respell("TIMESTAMP(3)", "2026-05-01T10:15"), "2026-05-01 10:15:00.000");
  EXPECT_EQ(Respell("TIMESTAMP_LTZ(0)", "2026-05-01 10:15:00+02:00"), "2026-05-01 08:15:00");
  EXPECT_EQ(Respell("TIMESTAMP", "1969-12-31 23:59:59.5"), "1969-12-31 23:59:59.500000");
}

TEST(ValueTextTest, LegacySpellingsAreTheInternalValues) {
  EXPECT_EQ(Respell("DATE", "2026-05-01", Spelling::kLegacy), "20574");
  EXPECT_EQ(Respell("TIME", "00:01:00", Spelling::kLegacy), "60000");
  EXPECT_EQ(Respell("TIMESTAMP", "2026-05-01 10:15:00", Spelling::kLegacy), "2026-05-01T10:15");
  EXPECT_EQ(Respell("TIMESTAMP", "2026-05-01 10:15:00.1234", Spelling::kLegacy),
            "2026-05-01T10:15:00.123400");
}

TEST(ValueTextTest, RefusesWhatWouldBeRoundedOrDoesNotFit) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"TINYINT", "128"},
      {"INT", "1.5"},
      {"INT", ""},
      {"BIGINT", "9223372036854775808"},
      {"DECIMAL(4,2)", "1.234"},
      {"DECIMAL(4,2)", "100"},
      {"DECIMAL(38)", "1e38"},
      {"DECIMAL(4,2)", "."},
      {"DATE", "2026-02-30"},
      {"TIME", "24:00"},
      {"TIMESTAMP(3)", "2026-05-01 10:15:00.0001"},
      {"TIMESTAMP(9)", "9999-01-01"},
      {"TIMESTAMP", "2026-05-01 10:15+02"},
      {"DOUBLE", "1,5"}};
  for (const auto& [type, text] : cases) EXPECT_EQ(Respell(type, text), "refused") << type << " " << text;
}

TEST(PartitionNamesTest, EscapesExactlyJavasCharacters) {
  EXPECT_EQ(EscapePathName("\"#%'*/:=?\\{}[]^\x7F\x01"),
            "%22%23%25%27%2A%2F%3A%3D%3F%5C%7B%7D%5B%5D%5E%7F%01");
  EXPECT_EQ(EscapePathName(" +!$&(),;<>@`|~é"), " +!$&(),;<>@`|~é");
  EXPECT_EQ(UnescapePathName("%2f%zz%4%41%"), "/%zz%4A%");
}

TEST(PartitionNamesTest, EveryNameThatParsesIsAmongItsValuesSpellings) {
  std::mt19937 random(3);
  constexpr std::string_view kAlphabet = "00112-- +.e";
  for (const char* type : {"INT", "DATE", "DOUBLE", "DECIMAL(5,1)", "BOOLEAN", "TIME"}) {
    const PartitionNames names({{{"k", ParseType(type)}}, {"k"}});
    int parsed = 0;
    for (int i = 0; i < 3000; ++i) {
      std::string name = "k=";
      for (auto length = random() % 6; length > 0; --length) name += kAlphabet[random() % kAlphabet.size()];
      Value value;
      try {
        value = names.ParseSegment(0, name).value_or(Value());
      } catch (const Error&) {
        continue;
      }
      ++parsed;
      const PartitionNames::Spellings spellings = names.SpellingsOf(0, value);
      EXPECT_TRUE(std::ranges::contains(spellings.exact, name) ||
                  std::ranges::any_of(spellings.prefixes,
                                      [&](const std::string& start) { return name.starts_with(start); }))
          << type << " " << name;
    }
    EXPECT_GT(parsed, 100);
  }
}

TEST(OptionsTest, CommitThreadCountsDefaultTo64AndRangeFrom1To64) {
  for (const OptionInfo* threads : {&option::kCleanupThreads, &option::kPublishThreads}) {
    Options options;
    EXPECT_EQ(options.Number(*threads), 64);
    options.Set(threads->key, "1");
    EXPECT_EQ(options.Number(*threads), 1);
    for (const char* bad : {"0", "65", "-1", "many"}) {
      EXPECT_THAT(ErrorOf([&] { options.Set(threads->key, bad); }).what(), HasSubstr("from 1 to 64"));
    }
  }
}

TEST(OptionsTest, ASessionOverridesATableUnderAnyOfAnOptionsKeys) {
  const Options table({{"file.compression", "gzip"}, {"target-file-size", "1.5 GiB"}});
  const Options merged = table.OverriddenBy(Options(Options::Map{{"compression", "ZSTD"}}));
  EXPECT_EQ(merged.Text(option::kCompression), "zstd");
  EXPECT_EQ(merged.Number(option::kTargetFileSize), 1536 * option::kMiB);
}

}  // namespace
}  // namespace lochan
