#include "catalog/glue/glue_store.h"

#include <algorithm>
#include <ranges>

#include "base/format.h"
#include "base/tasks/backoff.h"
#include "base/text.h"
#include "catalog/glue/entries.h"
#include "catalog/hive/fields.h"
#include "catalog/hive/table_entry.h"
#include "options/rest_options.h"

namespace lochan::glue {
namespace {

using hive::Thrift;

constexpr int kPartitionsInPage = 1000;
constexpr int kPartitionsInGet = 1000;

Call AboutPartitions(std::string_view verb, std::string_view action, const TableName& table) {
  return {Format("{} partitions of {}", verb, table.ToString()),
          action,
          {{"DatabaseName", Lower(table.database)}, {"TableName", Lower(table.table)}}};
}

// A condition that the partitions with these leading values meet. It has only what Glue is sure to compare as
// lochan does: plain text, in keys that are strings.
std::string ExpressionFor(const Thrift& table, const std::vector<std::string>& leading) {
  constexpr std::size_t kLongest = 2048;
  const auto is_plain = [](std::string_view text, std::string_view punctuation) {
    return std::ranges::all_of(text,
                               [&](char c) { return IsLetter(c) || IsDigit(c) || punctuation.contains(c); });
  };
  std::vector<std::string> terms;
  for (const auto& [key, value] :
       std::views::zip(table[hive::table_field::kPartitionKeys].items(), leading)) {
    const std::string& name = key[hive::column_field::kName].text();
    if (EqualsIgnoreCase(key[hive::column_field::kType].text(), "string") && is_plain(name, "_") &&
        is_plain(value, "_-.: "))
      terms.push_back(Format("{} = '{}'", name, value));
  }
  const std::string expression = Join(terms, " AND ");
  return expression.size() <= kLongest ? expression : "";
}

}  // namespace

// One of the calls that change several partitions, and can fail for some of them.
struct GlueStore::Batched {
  std::string_view verb;
  std::string_view action;
  const char* list;
  int most;
  const char* values;         // The member of an item that has its values.
  const char* failed_values;  // The same for an error.
  std::string_view harmless;  // The error which says that there is nothing to do.
};

std::optional<Thrift> GlueStore::FindTable(const TableName& name) {
  return api_
      .SendUnless(kNotFound, {"look up " + name.ToString(),
                              "GetTable",
                              {{"DatabaseName", Lower(name.database)}, {"Name", Lower(name.table)}}})
      .transform([&](const json& reply) {
        return api_.client().Reading([&] { return TableFromGlue(reply.at("Table")); });
      });
}

void GlueStore::ForEachTable(const std::string& database, const std::function<void(const json&)>& take) {
  constexpr int kTablesInPage = 100;
  try {
    api_.ForEachItem({"list the tables of " + database, "GetTables", {{"DatabaseName", Lower(database)}}},
                     "TableList", kTablesInPage, take);
  } catch (const rest::Rejection& rejection) {
    if (rejection.type != kNotFound) throw;
  }
}

bool GlueStore::UpdateTable(const TableName& name, const Thrift& entry) {
  const std::string version = rest::TextIn(OriginalOf(entry), "VersionId");
  if (version.empty()) {
    Fail(ErrorCode::kUnsupported,
         "Glue gave {} without a VersionId, so a change could undo another job's. Check the endpoint.",
         name.ToString());
  }
  // Glue keeps only so many versions of a table, and an Iceberg table makes one with each commit.
  const Call call{"alter " + name.ToString(),
                  "UpdateTable",
                  {{"DatabaseName", Lower(name.database)},
                   {"TableInput", TableToGlue(entry)},
                   {"VersionId", version},
                   {"SkipArchive", hive::IsIceberg(entry)}},
                  rest::Call::Repeat::kUnsafe};
  try {
    return api_.SendUnless(kConcurrentChange, call).has_value();
  } catch (const rest::Rejection& rejection) {
    if (rejection.type != kNotFound) throw;
    return false;
  }
}

void GlueStore::ListPartitions(const Table& table, const Values& leading,
                               const std::function<bool(const std::string&)>& is_wanted, const Take& take) {
  Call call = AboutPartitions("list", "GetPartitions", table.name);
  call.request["ExcludeColumnSchema"] = true;
  const auto take_if_wanted = [&](const json& partition) {
    const Values values = partition.at("Values");
    if (values.size() >= leading.size() && std::equal(leading.begin(), leading.end(), values.begin()) &&
        is_wanted(table.spelling.HiveName(values)))
      take(PartitionFromGlue(partition));
  };
  if (const std::string expression = ExpressionFor(table.entry, leading); !expression.empty()) {
    Call filtered = call;
    filtered.request["Expression"] = expression;
    try {
      return api_.ForEachItem(filtered, "Partitions", kPartitionsInPage, take_if_wanted);
    } catch (const rest::Rejection& rejection) {
      // Glue's parser refuses a key whose name is one of its keywords.
      if (rejection.type != "InvalidInputException") throw;
    }
  }
  api_.ForEachItem(call, "Partitions", kPartitionsInPage, take_if_wanted);
}

// Glue returns the keys that it has not got to, which must not pass for partitions that are missing.
void GlueStore::GetPartitions(const Table& table, std::span<const Values> values, const Take& take) {
  for (const auto batch : values | std::views::chunk(kPartitionsInGet)) {
    Call call = AboutPartitions("find", "BatchGetPartition", table.name);
    json& wanted = call.request["PartitionsToGet"];
    for (const Values& one : batch) wanted.push_back({{"Values", one}});
    Backoff backoff(context(), static_cast<int>(api_.client().options().Number(option::kRestAttempts)));
    while (!wanted.empty()) {
      const json reply = api_.Send(call);
      const std::size_t asked = wanted.size();
      api_.client().Reading([&] {
        for (const json& partition : rest::Member(reply, "Partitions", json::array()))
          take(PartitionFromGlue(partition));
        wanted = rest::Member(reply, "UnprocessedKeys", json::array());
      });
      if (wanted.size() < asked) {
        backoff.Reset();
      } else if (!backoff.PauseForRetry()) {
        throw Transient(
            {ErrorCode::kIo, Format("Cannot {}: Glue keeps putting them off. Try again.", call.what)});
      }
    }
  }
}

void GlueStore::Change(const TableName& table, const Batched& how, std::vector<json> items) {
  for (const auto batch : items | std::views::chunk(how.most)) {
    Call call = AboutPartitions(how.verb, how.action, table);
    json& left = call.request[how.list] = std::ranges::to<std::vector>(batch | std::views::as_rvalue);
    Backoff backoff(context(), static_cast<int>(api_.client().options().Number(option::kRestAttempts)));
    while (!left.empty()) {
      std::set<json> failed;
      std::optional<Error> failure;
      const json reply = api_.SendUnless(kConcurrentChange, call).value_or(json());
      if (reply.is_null())
        failure.emplace(ErrorCode::kIo,
                        Format("Cannot {}: another job is changing them. Try again.", call.what));
      api_.client().Reading([&] {
        for (const json& error : rest::Member(reply, "Errors", json::array())) {
          const std::string code = rest::TextIn(error.at("ErrorDetail"), "ErrorCode");
          if (code == how.harmless) continue;
          failure.emplace(code == "AccessDeniedException" ? ErrorCode::kPermissionDenied : ErrorCode::kIo,
                          Format("Cannot {}: for {}, Glue answered {} ({}). Mend that, and run it again.",
                                 call.what, Excerpt(error.at(how.failed_values).dump()), Excerpt(code),
                                 Excerpt(rest::TextIn(error["ErrorDetail"], "ErrorMessage"))));
          if (!MayPass(code)) throw Error(*failure);
          failed.insert(error[how.failed_values]);
        }
      });
      if (!failure) break;
      if (!failed.empty()) {
        const auto is_done = [&](const json& item) { return !failed.contains(item.at(how.values)); };
        if (std::erase_if(left.get_ref<json::array_t&>(), is_done) > 0) backoff.Reset();
      }
      if (left.empty() || !backoff.PauseForRetry()) throw Transient(*failure);
    }
  }
}

void GlueStore::AddPartitions(const Table& table, std::span<const Thrift> partitions) {
  Change(table.name,
         {"register", "BatchCreatePartition", "PartitionInputList", 100, "Values", "PartitionValues",
          kAlreadyExists},
         std::ranges::to<std::vector>(partitions | std::views::transform(PartitionToGlue)));
}

void GlueStore::UpdatePartitions(const Table& table, std::span<const Thrift> partitions) {
  std::vector<json> entries;
  for (const Thrift& partition : partitions) {
    entries.push_back({{"PartitionValueList", partition[hive::partition_field::kValues].texts()},
                       {"PartitionInput", PartitionToGlue(partition)}});
  }
  Change(table.name,
         {"update", "BatchUpdatePartition", "Entries", 100, "PartitionValueList", "PartitionValueList",
          kNotFound},
         std::move(entries));
}

void GlueStore::DropPartitions(const Table& table, std::span<const Values> values) {
  std::vector<json> keys;
  for (const Values& one : values) keys.push_back({{"Values", one}});
  Change(table.name,
         {"drop", "BatchDeletePartition", "PartitionsToDelete", 25, "Values", "PartitionValues", kNotFound},
         std::move(keys));
}

}  // namespace lochan::glue
