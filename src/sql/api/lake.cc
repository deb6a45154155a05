#include "lochan/lake.h"

#include "base/encoding/digest.h"
#include "base/errors.h"
#include "base/tasks/backoff.h"
#include "base/text.h"
#include "sql/api/commit_note.h"
#include "sql/api/plan.h"
#include "sql/api/recover.h"
#include "sql/parser/parse_clauses.h"
#include "sql/parser/parser.h"
#include "sql/parser/variables.h"
#include "sql/statements/execute.h"
#include "table/job/wait.h"
#include "table/partition_spec.h"
#include "table/write/marker_rule.h"

namespace lochan {
namespace {

// A digest that identifies a statement. It ignores spaces, comments and the letter case of words, and covers
// the views and frames that the statement may read.
std::string FingerprintOf(Session& session, const QueryText& text) {
  std::string words;
  for (SqlCursor cursor(text.script.substr(0, text.end), text.begin); !cursor.AtEnd();) {
    const Token token = cursor.Take();
    words.append(token.kind == Token::Kind::kWord ? Lower(token.text) : std::string(token.text)) += ' ';
    if (const auto view = session.view_fingerprints().find(Lower(token.Value()));
        view != session.view_fingerprints().end())
      words += view->second;
  }
  for (const auto& [name, frame] : session.inputs()) words += Format("{} ", frame->Digest());
  return Digest(words);
}

Result Run(Session& session, const QueryText& given, const Variables& parameters = {}) {
  Variables variables = session.variables();
  AddVariables(parameters, variables);
  const std::optional<std::string> bound = BindVariables(given, variables);
  const QueryText text = bound ? QueryText{*bound, given.begin, bound->size()} : given;
  return RunStatement(session, [&] {
    session.Identify([&session, text, known = std::string()] mutable {
      if (known.empty()) known = FingerprintOf(session, text);
      return known;
    });
    const Statement parsed = ParseStatement(text);
    const std::string operation = DescribeForHistory(session, parsed, text);
    Result result = std::visit([&](const auto& statement) { return Execute(session, statement); }, parsed);
    if (result.write) result.write->operation = operation;
    if (const auto* view = std::get_if<statement::CreateTemporaryView>(&parsed))
      session.view_fingerprints().insert_or_assign(view->name, FingerprintOf(session, view->query));
    if (const auto* macro = std::get_if<statement::CreateMacro>(&parsed);
        macro != nullptr && macro->is_temporary)
      session.view_fingerprints().insert_or_assign(macro->name, FingerprintOf(session, macro->definition));
    return result;
  });
}

bool MayComeFromTypes(ErrorCode code) {
  return code == ErrorCode::kCorrupt || code == ErrorCode::kInvalidArgument ||
         code == ErrorCode::kUnsupported;
}

}  // namespace

Result RunStatement(Session& session, const std::function<Result()>& work) {
  constexpr int kAttempts = 20;
  bool may_guess_types = true;
  for (int attempt = 1;; ++attempt) {
    try {
      session.BeginStatement(may_guess_types);
      session.context().ThrowIfCancelled();
      Result result = work();
      if (const auto& write = result.write;
          write && !write->landed_before && write->files == 0 && write->deleted_files == 0)
        session.LeaveReceipt();
      session.EndStatement(true);
      return result;
    } catch (const std::exception&) {
      const ErrorCode code = CurrentError().code();
      const bool blames_guess =
          session.type_guess() && session.type_guess()->is_pending && MayComeFromTypes(code);
      if (blames_guess) may_guess_types = false;
      const bool is_worth_repeating = blames_guess || code == ErrorCode::kStaleRead ||
                                      (code == ErrorCode::kConflict && session.is_outdated());
      const bool can_repeat = session.can_read_inputs_again();
      session.EndStatement(false);
      if (!is_worth_repeating || !can_repeat || attempt == kAttempts) throw CurrentError();
      // Back off, so that statements that keep invalidating each other stop colliding.
      constexpr BackoffPolicy kBackoff{std::chrono::milliseconds(3), std::chrono::seconds(2)};
      session.context().Sleep(kBackoff.AfterAttempt(attempt));
    }
  }
}

Result RunOne(Session& session, std::string_view statement, const Variables& parameters) {
  const std::optional<QueryText> text = FindStatement(statement, 0);
  if (!text || FindStatement(statement, text->end)) {
    Fail(ErrorCode::kInvalidArgument,
         "This call takes exactly one statement, and was given {}. Make a call for each.",
         text ? "several" : "none");
  }
  return Run(session, *text, parameters);
}

Lake::Lake(const LakeOptions& options) : session_(std::make_unique<Session>(options)) {
  AddVariables(options.variables, session_->variables());
}
Lake::Lake(Lake&&) noexcept = default;
Lake& Lake::operator=(Lake&&) noexcept = default;
Lake::~Lake() = default;

Result Lake::Sql(std::string_view statement, const Variables& parameters) {
  return RunOne(*session_, statement, parameters);
}

void Lake::Script(std::string_view script, const std::function<void(std::string_view, Result&)>& on_result) {
  for (auto text = FindStatement(script, 0); text; text = FindStatement(script, text->end)) {
    Result result = Run(*session_, *text);
    on_result(script.substr(text->begin, text->end - text->begin), result);
  }
}

void Lake::Wait(std::string_view table, const std::vector<std::string>& partitions,
                const WaitOptions& options) {
  const auto path = table.starts_with(PvfsPath::kScheme) ? std::optional(PvfsPath(table)) : std::nullopt;
  const auto open = [&] {
    const std::shared_ptr<const WritableTable> opened =
        session_->OpenWritable(path ? session_->TableOf(*path) : ParseTableName(table));
    std::vector<std::string> wanted = partitions;
    std::string_view directory = path ? std::string_view(path->rest) : "";
    if (FileNameOf(directory) == kMarkerName || directory.ends_with('/')) directory = ParentOf(directory);
    if (directory.size() > 1)
      wanted.push_back(opened->names().Display(
          opened->names().ParseName(opened->names().NameOfPath(directory.substr(1)))));
    return Awaited{opened,
                   options.count ? ParseLeadingKeys(*opened, wanted) : ParsePartitions(*opened, wanted)};
  };
  WaitForMarkers(session_->context(), open, options);
}

void Lake::Recover(std::string_view table, const RecoverOptions& options,
                   const std::function<void(const RecoveryStep&)>& on_step) {
  lochan::Recover(*session_, table, options, on_step);
}

Result Lake::Plan(std::string_view table_or_path, const PlanOptions& options) {
  return PlanScan(*session_, table_or_path, options);
}

}  // namespace lochan
