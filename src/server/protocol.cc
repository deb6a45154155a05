#include "server/protocol.h"

#include <algorithm>

#include "base/text.h"
#include "catalog/rest/json_client.h"
#include "http/url.h"
#include "session/table_location.h"

namespace lochan::server {

std::string Admitted::Parameter(const char* key) const {
  if (const auto found = query.find(key); found != query.end()) return found->second;
  const json value = rest::Member(body, key, json(""));
  return value.is_number() ? value.dump() : value.get<std::string>();
}

std::int64_t Admitted::PageSize(const char* key) const {
  constexpr std::int64_t kMost = 1000;
  const std::string text = Parameter(key);
  const std::int64_t wanted = text.empty() ? 0 : ParseNumber<std::int64_t>(text).value_or(-1);
  if (wanted < 0) Fail(ErrorCode::kInvalidArgument, "{} cannot be {}. Give a count.", key, Excerpt(text));
  return wanted == 0 ? kMost : std::min(wanted, kMost);
}

void Admitted::CheckWarehouse(const std::string& own) const {
  const std::string asked = Parameter("warehouse");
  if (!asked.contains('/') || NormalizeLocation(asked) == own) return;
  Fail(ErrorCode::kInvalidArgument, "This catalog's warehouse is {}, and not {}. Leave out --warehouse.", own,
       Excerpt(asked));
}

json Admitted::Overrides() const {
  return caller.may_write ? json::object() : json{{rest::kReadOnly, "true"}};
}

TemporaryKeys Admitted::Vend(const AttachedCatalog& home, const std::string& directory) const {
  return shared.vendor->KeysFor(directory, caller.may_write ? Rights::kWrite : Rights::kRead,
                                [&] { NoteVendedKeys(home, directory); });
}

std::optional<std::vector<std::string>> NamesIn(std::span<const std::string_view> parts,
                                                std::string_view pattern) {
  const std::vector<std::string_view> wanted = Split(pattern, '/');
  const auto is_name = [](std::string_view part) { return part == "*" || part.starts_with('{'); };
  if (!std::ranges::equal(wanted, parts, [&](auto a, auto b) { return is_name(a) || a == b; }))
    return std::nullopt;
  std::vector<std::string> names;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (is_name(wanted[i])) names.push_back(FormDecode(parts[i]));
  }
  return names;
}

std::string TextOf(const json& node) { return node.dump(-1, ' ', false, json::error_handler_t::replace); }

}  // namespace lochan::server
