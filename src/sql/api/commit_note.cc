#include "sql/api/commit_note.h"

#include "base/text.h"
#include "sql/change/sql_builder.h"

namespace lochan {
namespace {

constexpr std::size_t kLongestStatement = 4000;
constexpr std::string_view kMask = "******";

struct OperationName {
  std::string_view operator()(const statement::Insert& insert) const {
    if (insert.replace_where) return "REPLACE WHERE";
    return insert.overwrite ? "INSERT OVERWRITE" : "INSERT";
  }
  std::string_view operator()(const statement::CreateTable& create) const {
    return create.or_replace ? "CREATE OR REPLACE TABLE" : "CREATE TABLE";
  }
  std::string_view operator()(const statement::Delete& /*statement*/) const { return "DELETE"; }
  std::string_view operator()(const statement::Update& /*statement*/) const { return "UPDATE"; }
  std::string_view operator()(const statement::Merge& /*statement*/) const { return "MERGE"; }
  std::string_view operator()(const statement::Truncate& /*statement*/) const { return "TRUNCATE"; }
  std::string_view operator()(const statement::AddPartitions& /*statement*/) const { return "ADD PARTITION"; }
  std::string_view operator()(const statement::DropPartitions& /*statement*/) const {
    return "DROP PARTITION";
  }
  std::string_view operator()(const statement::RenameColumn& /*statement*/) const { return "RENAME COLUMN"; }
  std::string_view operator()(const statement::DropColumns& /*statement*/) const { return "DROP COLUMN"; }
  std::string_view operator()(const statement::WidenColumn& /*statement*/) const { return "ALTER COLUMN"; }
  std::string_view operator()(const statement::Restore& /*statement*/) const { return "RESTORE"; }
  std::string_view operator()(const statement::Optimize& /*statement*/) const { return "OPTIMIZE"; }
  std::string_view operator()(const statement::Vacuum& /*statement*/) const { return "VACUUM"; }
  std::string_view operator()(const statement::Call& /*statement*/) const { return "CALL"; }
  std::string_view operator()(const auto& /*statement*/) const { return ""; }
};

bool NamesSecret(std::string_view name) {
  std::string letters = Lower(name);
  std::erase_if(letters, std::not_fn(IsLetter));
  return std::ranges::any_of(
      std::array{"secret", "password", "passwd", "token", "accesskey", "apikey", "credential"},
      [&](const char* word) { return letters.contains(word); });
}

// Masks the user and password of each URL in the text, and its query, which may hold a signature.
std::string WithUrlsMasked(std::string text) {
  constexpr std::string_view kEndsOfUrl = " \t\r\n'\"";
  for (std::size_t at = text.find("://"); at != std::string::npos; at = text.find("://", at + 1)) {
    const std::size_t start = at + 3;
    const std::size_t end = std::min(text.find_first_of(kEndsOfUrl, start), text.size());
    std::string url = text.substr(start, end - start);
    if (const std::size_t query = url.find('?');
        query != std::string::npos && url.find('=', query) != std::string::npos)
      url.replace(query + 1, std::string::npos, kMask);
    // A password may have a slash in it, but a host has no colon before its first slash unless a port
    // follows.
    const std::size_t user_end = url.rfind('@');
    if (user_end != std::string::npos && (url.find('/') > user_end || url.find(':') < url.find('/')))
      url.replace(0, user_end, kMask);
    text.replace(start, end - start, url);
  }
  return text;
}

// The statement without the text that follows a name such as `password`, the credentials in URLs, and the
// session's own secrets. It is cut short if it is long.
std::string RedactedText(const QueryText& text, const std::vector<std::string>& secrets) {
  std::string result;
  std::size_t copied = text.begin;
  bool follows_secret_name = false;
  SqlCursor cursor(text.script.substr(0, text.end), text.begin);
  while (!cursor.AtEnd() && result.size() <= kLongestStatement) {
    const Token token = cursor.Take();
    const bool is_masked = follows_secret_name && token.kind == Token::Kind::kString;
    result += text.script.substr(copied, token.offset - copied);
    result += is_masked ? QuoteString(kMask) : std::string(token.text);
    copied = token.end();
    const bool leads_to_value = token.Is("=") || token.Is(">") || token.Is(":");
    if (!leads_to_value)
      follows_secret_name = !is_masked && token.kind != Token::Kind::kSymbol && NamesSecret(token.text);
  }

  result = WithUrlsMasked(std::move(result));
  for (const std::string& secret : secrets) {
    // A short one, as in a trial set-up, would mask ordinary words.
    for (std::size_t at = result.find(secret); secret.size() >= 8 && at != std::string::npos;
         at = result.find(secret, at + kMask.size()))
      result.replace(at, secret.size(), kMask);
  }
  if (result.size() <= kLongestStatement && cursor.AtEnd()) return result;
  std::size_t size = std::min(result.size(), kLongestStatement);
  while (size < result.size() && (result[size] & 0xC0) == 0x80) --size;
  return result.substr(0, size) + " ...";
}

}  // namespace

void DescribeForHistory(Session& session, const Statement& statement, const QueryText& text) {
  const std::string_view operation = std::visit(OperationName(), statement);
  if (!operation.empty()) session.Describe(std::string(operation), RedactedText(text, session.Secrets()));
}

}  // namespace lochan
