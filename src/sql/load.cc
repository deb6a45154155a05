#include "sql/load.h"

#include <arrow/api.h>

#include <algorithm>

#include "base/errors.h"
#include "base/text.h"
#include "format/leaves.h"
#include "format/text/cell_values.h"
#include "input/files_table.h"
#include "options/memory_shares.h"
#include "sql/direct_load.h"
#include "sql/parser/insert_hints.h"

namespace lochan {
namespace {

using Origin = ColumnFlow::Origin;

// Buffers the warnings of one attempt to bind the query, since a later attempt may read the files in another
// way.
class HeldWarnings final : public Listener {
 public:
  explicit HeldWarnings(const Context& context) : context_(context) {}

  void OnWarning(std::string_view message) override { messages_.emplace_back(message); }
  void OnProgress(std::string_view activity, std::int64_t done, std::int64_t total) override {
    context_.Progress(activity, done, total);
  }

  void Release() {
    for (const std::string& message : std::exchange(messages_, {})) context_.Warn(message);
  }

 private:
  const Context& context_;
  std::vector<std::string> messages_;
};

const TextFacts* FactsOf(const Origin& origin) {
  return origin.table != nullptr ? origin.table->FactsOf(origin.column) : nullptr;
}

std::string Describe(const Origin& origin) {
  return Format("Column '{}' of {}", origin.name,
                origin.table != nullptr ? origin.table->definition().name.table : "a file");
}

// A direct load and a load in one pass decode further ahead than the engine does.
bool HasRoomToReadAhead(const Session& session) {
  constexpr std::int64_t kLeastMemory = 512 << 20;
  return MemoryShares(session.settings()).query >= kLeastMemory;
}

class Loader {
 public:
  Loader(Session& session, const QueryText& text, const std::vector<Field>& targets, bool by_name,
         InputHints hints)
      : session_(session), text_(text), targets_(targets), by_name_(by_name), hints_(std::move(hints)) {}

  Load Start() && {
    try {
      Bind();
      MatchWholeFile();
      KeepSpellings();
      CheckNumbersAreNotText();
      CheckPlaces();
    } catch (const Error&) {
      warnings_->Release();
      throw;
    }
    warnings_->Release();
    if (*last_files_ && HintsFor(text_, {}, false).is_plain_copy && HasRoomToReadAhead(session_))
      query_ = WithDirectLoad(session_, std::move(query_), *last_files_);
    return {std::move(query_), hints_.whole_file};
  }

 private:
  void Try() {
    query_.reset();
    warnings_ = std::make_shared<HeldWarnings>(session_.context());
    QueryEngine::Scope scope = session_.ScopeOfQuery(hints_, warnings_);
    scope.traces_columns = true;
    scope.resolve_file = [resolve = std::move(scope.resolve_file),
                          last = last_files_](const std::string& path) {
      std::shared_ptr<const Table> files = resolve(path);
      *last = files;
      return files;
    };
    query_ = session_.engine().Run(text_, std::move(scope));
  }

  // The select list only suggests which columns are text. If the query computes with such a column, or treats
  // another as text, it fails to bind. DuckDB's message then names the offending type, so the hints are
  // adjusted and the query is bound once more.
  void Bind() {
    try {
      return Try();
    } catch (const Error& error) {
      const std::string_view cause = Split(error.what(), '\n')[0];
      const auto names = [&](std::string_view type) { return cause.contains(type); };
      if (error.code() != ErrorCode::kInvalidArgument || hints_.whole_file ||
          !session_.can_read_inputs_again())
        throw;
      const std::size_t before = hints_.by_name.size();
      if (cause.contains("(VARCHAR") || cause.contains("type VARCHAR")) {
        std::erase_if(hints_.by_name, [](const auto& hint) { return hint.second.type.is_text(); });
      } else if (std::ranges::any_of(std::array{"DOUBLE", "BIGINT", "DECIMAL", "DATE", "TIME", "BOOLEAN"},
                                     names)) {
        for (const Field& target : targets_) {
          if (target.type.is_text()) hints_.by_name.emplace(LooseName(target.name), target);
        }
      }
      if (hints_.by_name.size() == before) throw;
    }
    Try();
  }

  // If the query is just a file whose column names are the table's, its columns are matched by name.
  void MatchWholeFile() {
    const std::vector<std::string> given = query_->schema()->field_names();
    if (!hints_.whole_file ||
        !std::ranges::is_permutation(given, FieldNames(targets_), {}, LooseName, LooseName))
      return;
    for (const std::string& name : given) {
      targets_of_file_.push_back(&*std::ranges::find(
          targets_, LooseName(name), [](const Field& field) { return LooseName(field.name); }));
    }
  }

  // The table's column that the query's column `output` fills, or null.
  const Field* TargetOf(std::size_t output) const {
    if (std::cmp_greater_equal(output, query_->schema()->num_fields())) return nullptr;
    if (!targets_of_file_.empty()) return targets_of_file_[output];
    const int position = by_name_
                             ? FindField(targets_, query_->schema()->field(static_cast<int>(output))->name())
                             : static_cast<int>(output);
    return position >= 0 && position < std::ssize(targets_) ? &targets_[position] : nullptr;
  }

  // The scanned columns whose values end up as text, unless the query converts them on purpose.
  ColumnFlow::Origins FindStoredAsText() const {
    const ColumnFlow& flow = session_.engine().last_flow();
    ColumnFlow::Origins origins = flow.cast_to_text;
    for (std::size_t i = 0; i < flow.outputs.size(); ++i) {
      const Field* target = TargetOf(i);
      if (target != nullptr && std::ranges::any_of(LeavesOf({*target}), &DataType::is_text, &Field::type)) {
        // With one of DuckDB's readers, only a plain text target counts: in a nested value of text and
        // numbers, each may well go to a field of its own type.
        std::ranges::copy_if(
            flow.outputs[i], std::inserter(origins, origins.end()),
            [&](const Origin& origin) { return origin.table != nullptr || target->type.is_text(); });
      }
    }
    std::erase_if(origins, [](const Origin& origin) { return origin.is_converted; });
    return origins;
  }

  // Finds the columns that are read as another type but stored as text, which would change their spelling,
  // and binds the query again with those columns read as text.
  void KeepSpellings() {
    std::string problem;
    for (const Origin& origin : FindStoredAsText()) {
      if (!origin.lossy_guess.empty()) {
        Fail(ErrorCode::kInvalidArgument,
             "DuckDB's reader has guessed that column '{}' is {}, so as text its spelling would change, as "
             "1.10 does "
             "to 1.1. Give its type, with `types` in read_csv() or `columns` in read_json().",
             origin.name, origin.lossy_guess);
      }
      const TextFacts* facts = FactsOf(origin);
      if (facts == nullptr || !facts->respelled) continue;
      hints_.as_text.emplace(origin.table->definition().name.table, LooseName(origin.name));
      problem = Format("{} is stored as text, which must keep {} as it is written", Describe(origin),
                       Excerpt(*facts->respelled));
    }
    if (problem.empty()) return;
    if (!session_.can_read_inputs_again())
      Fail(ErrorCode::kInvalidArgument,
           "{}, and this query cannot be run again for that. Name the column in the outer select list.",
           problem);
    try {
      Try();
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kInvalidArgument) throw;
      throw Reworded(error, error.code(),
                     Format("{}. Cast it where the query computes with it, as with ::DOUBLE.\n{}", problem,
                            error.what()));
    }
    for (const Origin& origin : FindStoredAsText()) {
      if (const TextFacts* facts = FactsOf(origin); facts != nullptr && facts->respelled) {
        Fail(ErrorCode::kInvalidArgument,
             "{} is stored both as text and as another type, so {} would change. Cast it to what is meant in "
             "each place.",
             Describe(origin), Excerpt(*facts->respelled));
      }
    }
  }

  // As text, 9 comes after 10; and DuckDB rounds '0.25' to compare it with 0.
  void CheckNumbersAreNotText() const {
    const auto refuse = [](const Origin& origin, std::string_view use) {
      Fail(ErrorCode::kInvalidArgument,
           "{} is stored as text, which keeps a number such as 1.10 as it is written, but the query also {}. "
           "Cast it there, as with ::DOUBLE.",
           Describe(origin), use);
    };
    for (const Origin& origin : session_.engine().last_flow().ordered) {
      if (const TextFacts* facts = FactsOf(origin);
          facts != nullptr && facts->has_only_numbers && !origin.is_converted)
        refuse(origin, "goes by its order");
    }
    for (const Origin& origin : session_.engine().last_flow().rounded) {
      if (const TextFacts* facts = FactsOf(origin); facts != nullptr && facts->has_fractions)
        refuse(origin, "compares it with a number");
    }
  }

  // Refuses a file's column that `*` puts in the position of another of the table's columns. The query's
  // column names cannot show this for a UNION, since they come from its first branch.
  void CheckPlaces() const {
    const std::vector<ColumnFlow::Origins>& outputs = session_.engine().last_flow().outputs;
    for (std::size_t i = 0; i < outputs.size() && !hints_.whole_file && outputs.size() == targets_.size();
         ++i) {
      for (const Origin& origin : outputs[i]) {
        const std::string name = LooseName(origin.name);
        const auto has_name = [&](const Field& target) { return LooseName(target.name) == name; };
        const Field* target = TargetOf(i);
        const bool is_of_file = origin.table == nullptr || FactsOf(origin) != nullptr;
        if (!is_of_file || !origin.is_untouched || target == nullptr || has_name(*target) ||
            IsMadeUpName(origin.name) || std::ranges::none_of(targets_, has_name) ||
            query_->schema()->field(static_cast<int>(i))->name() == origin.name)
          continue;
        Fail(ErrorCode::kInvalidArgument,
             "{} would go to the table's column '{}', since columns go by position. Select each file's "
             "columns in the table's order, or write UNION ALL BY NAME.",
             Describe(origin), target->name);
      }
    }
  }

  Session& session_;
  const QueryText& text_;
  const std::vector<Field>& targets_;
  const bool by_name_;
  InputHints hints_;
  std::vector<const Field*> targets_of_file_;
  std::shared_ptr<HeldWarnings> warnings_;
  // The files that the query named last. The engine keeps the function that sets this.
  const std::shared_ptr<std::shared_ptr<const Table>> last_files_ =
      std::make_shared<std::shared_ptr<const Table>>();
  std::unique_ptr<RunningQuery> query_;
};

}  // namespace

bool IsMadeUpName(std::string_view name) {
  if (!name.starts_with("col")) return false;
  name.remove_prefix(name.starts_with("column") ? 6 : 3);
  return !name.empty() && std::ranges::all_of(name, IsDigit);
}

Load StartLoad(Session& session, const QueryText& text, const std::vector<Field>& targets, bool by_name) {
  InputHints hints = targets.empty() ? InputHints() : HintsFor(text, targets, by_name);
  if (HintsFor(text, {}, false).is_plain_copy && HasRoomToReadAhead(session))
    hints.guess = session.type_guess();
  return Loader(session, text, targets, by_name, std::move(hints)).Start();
}

Load StartLoad(Session& session, const QueryText& text, const std::vector<Field>& targets, InputHints hints) {
  return Loader(session, text, targets, true, std::move(hints)).Start();
}

}  // namespace lochan
