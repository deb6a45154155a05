#include "sql/api/commit_note.h"

#include <algorithm>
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

bool NamesSecret(std::string_view text) {
  std::string letters = Lower(text);
  std::erase_if(letters, std::not_fn(IsLetter));
  return std::ranges::any_of(std::array{"secret", "password", "passwd", "token", "accesskey", "apikey",
                                        "privatekey", "credential", "authorization"},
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

// The statement without the credentials in URLs and the session's own secrets. If it has a word such as
// `password` anywhere, any of its texts or comments may be the secret, so it loses them all. It is cut short
// if it is long.
std::string RedactedText(const QueryText& text, const std::vector<std::string>& secrets) {
  std::string result;
  std::size_t copied = text.begin;
  const bool names_secret = NamesSecret(text.script.substr(text.begin, text.end - text.begin));
  SqlCursor cursor(text.script.substr(0, text.end), text.begin);
  while (!cursor.AtEnd() && result.size() <= kLongestStatement) {
    const Token token = cursor.Take();
    const std::string_view gap = text.script.substr(copied, token.offset - copied);
    result += names_secret && !Trim(gap).empty() ? " " : gap;
    result +=
        names_secret && token.kind == Token::Kind::kString ? QuoteString(kMask) : std::string(token.text);
    copied = token.end();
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

std::string DescribeForHistory(Session& session, const Statement& statement, const QueryText& text) {
  const std::string_view operation = std::visit(OperationName(), statement);
  if (!operation.empty()) session.Describe(std::string(operation), RedactedText(text, session.Secrets()));
  return std::string(operation);
}

}  // namespace lochan
