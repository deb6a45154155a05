#include "input/one_pass.h"

#include <algorithm>

#include "base/errors.h"
#include "input/survey.h"

namespace lochan {
namespace {

struct GuessedFile {
  TextFile text;
  std::vector<SurveyedColumn> columns;
  ColumnSources sources;
  std::vector<std::string> warnings;
  std::size_t width;
};

bool IsReadAlike(const SurveyedColumn& a, const SurveyedColumn& b) {
  return a.name == b.name && a.position == b.position &&
         a.reading.type.ToString() == b.reading.type.ToString() &&
         a.reading.conventions == b.reading.conventions;
}

class ConfirmedRows final : public RowSource {
 public:
  ConfirmedRows(std::shared_ptr<const GuessedFile> guessed, std::shared_ptr<const ReadRequest> request)
      : guessed_(std::move(guessed)),
        surveyor_(guessed_->text, guessed_->width, guess().context, [this, request = std::move(request)] {
          const TextFile& text = guessed_->text;
          return BatchBuilder(text.file.path(), text.layout.delimiter == 0, guessed_->sources, *request);
        }) {}

  std::shared_ptr<arrow::RecordBatch> Next() override {
    auto& batches = surveyor_.found().batches;
    while (batches.empty()) {
      if (!surveyor_.Step()) {
        Confirm();
        return nullptr;
      }
      // A wrong guess is given up as soon as it shows. The first piece is less than the sample was.
      if (surveyor_.found().rest.begin >= kSampleBytes) CheckGuess([](const std::string& /*warning*/) {});
    }
    std::shared_ptr<arrow::RecordBatch> batch = std::move(batches.front());
    batches.pop_front();
    return batch;
  }

  static constexpr std::int64_t kSampleBytes = 1 << 20;

 private:
  TypeGuess& guess() const { return *guessed_->text.hints.guess; }

  void CheckGuess(const WarningSink& warn) {
    const std::optional<SurveyedFile> found = Conclude(guessed_->text, surveyor_.found(), warn);
    if (!found || !std::ranges::equal(found->columns, guessed_->columns, IsReadAlike))
      Fail(ErrorCode::kCorrupt,
           "Cannot read {}: its later rows have other types than its first. Run the statement again.",
           guessed_->text.file.path());
  }

  void Confirm() {
    std::vector<std::string> warnings = guessed_->warnings;
    CheckGuess([&](const std::string& message) { warnings.push_back(message); });
    if (!guess().is_pending.exchange(false)) return;
    for (const std::string& message : warnings) guess().context.Warn(message);
  }

  const std::shared_ptr<const GuessedFile> guessed_;
  Surveyor surveyor_;
};

// The file is one piece to its readers, since the Surveyor has threads of its own.
class OnePassReader final : public FileReader {
 public:
  OnePassReader(std::shared_ptr<const GuessedFile> guessed, std::shared_ptr<const ReadRequest> request)
      : guessed_(std::move(guessed)), request_(std::move(request)) {}

  std::vector<std::int64_t> PieceSizes() const override { return {0}; }
  std::unique_ptr<RowSource> Load(std::size_t /*piece*/) const override {
    return std::make_unique<ConfirmedRows>(guessed_, request_);
  }

 private:
  std::shared_ptr<const GuessedFile> guessed_;
  std::shared_ptr<const ReadRequest> request_;
};

}  // namespace

std::shared_ptr<const FilesTable> OpenInOnePass(const std::string& pattern, const FileInfo& file,
                                                TextFile text, std::vector<std::string> warnings,
                                                std::size_t width) {
  constexpr std::int64_t kSampleBytes = ConfirmedRows::kSampleBytes;
  if (!text.layout.can_split) return nullptr;
  Surveyor surveyor(text, 1, text.hints.guess->context);
  std::optional<SurveyedFile> sample;
  try {
    surveyor.Sample(kSampleBytes);
    sample = Conclude(text, surveyor.found(), [](const std::string& /*warning*/) {});
  } catch (const Error&) {
    return nullptr;  // Later rows may settle what these leave open. If not, Survey() reports it.
  }
  const auto is_in_doubt = [&](const SurveyedColumn& column) {
    return !column.reading.problem.empty() || (!column.has_values && !text.hints.whole_file);
  };
  if (!sample || sample->columns.empty() || std::ranges::any_of(sample->columns, is_in_doubt)) return nullptr;

  std::vector<FilesTable::Column> columns;
  ColumnSources sources;
  for (const SurveyedColumn& column : sample->columns) {
    columns.push_back(
        {{column.name, column.reading.type}, 1, column.spellings.FactsFor(column.reading.type)});
    sources[column.name] = {column.position, column.reading.conventions};
  }
  const std::int64_t rows = surveyor.found().pieces[0].rows * (file.size / kSampleBytes);
  text.hints.guess->is_pending = true;
  const auto guessed = std::make_shared<const GuessedFile>(std::move(text), std::move(sample->columns),
                                                           std::move(sources), std::move(warnings), width);
  const auto open = [guessed](std::size_t /*file*/, std::shared_ptr<const ReadRequest> request,
                              const BoundsTest& /*test*/) {
    return std::make_unique<OnePassReader>(guessed, std::move(request));
  };
  return std::make_shared<FilesTable>(pattern, std::vector{file}, std::move(columns), PathKeys(), rows, open);
}

}  // namespace lochan
