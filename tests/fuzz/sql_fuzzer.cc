#include "base/errors.h"
#include "sql/parser/insert_hints.h"
#include "sql/parser/parser.h"
#include "sql/parser/query_translation.h"

// Any bytes as a script, through all of lochan's own parsing.
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace lochan;
  const std::string_view script(data, size);
  for (auto text = FindStatement(script, 0); text; text = FindStatement(script, text->end)) {
    try {
      const Statement parsed = ParseStatement(*text);
      if (const auto* insert = std::get_if<statement::Insert>(&parsed))
        HintsFor(insert->query, {{"a"}, {"b"}}, insert->by_name);
      QueryTranslation(*text, "default").PointAt(size / 2);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): an Error is the right answer to bad input.
    }
  }
  return 0;
}
