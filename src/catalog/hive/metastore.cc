#include "catalog/hive/metastore.h"

#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/errors.h"
#include "base/tasks/backoff.h"
#include "base/text.h"
#include "options/hive_options.h"

namespace lochan::hive {
namespace {

// The metastore's message without its stack trace, and without control characters that a terminal would obey.
std::string FirstLine(std::string_view message) {
  std::string line(Trim(message.substr(0, std::min<std::size_t>(message.find('\n'), 500))));
  std::ranges::replace_if(line, [](char c) { return static_cast<unsigned char>(c) < ' '; }, ' ');
  while (line.ends_with('.')) line.pop_back();
  return line.empty() ? "it gave no reason" : line;
}

}  // namespace

Metastore::Metastore(std::string_view address, const Options& options, const Context& context)
    : endpoints_(ParseEndpoints(address)),
      address_(address),
      timeout_(options.Number(option::kHiveTimeout)),
      retries_(options.Number(option::kHiveRetries)),
      context_(context) {}

// An idle connection that is still good, or else a new one to the first endpoint that accepts it.
std::unique_ptr<Connection> Metastore::Borrow() {
  std::unique_lock lock(mutex_);
  while (!idle_.empty()) {
    std::unique_ptr<Connection> connection = std::move(idle_.back());
    idle_.pop_back();
    if (!connection->IsStale()) return connection;
  }
  const std::size_t first = current_;
  lock.unlock();
  for (std::size_t tried = 0;; ++tried) {
    try {
      return std::make_unique<Connection>(endpoints_[(first + tried) % endpoints_.size()], timeout_,
                                          context_);
    } catch (const Error& error) {
      if (tried + 1 == endpoints_.size() || error.code() == ErrorCode::kCancelled) throw;
    }
  }
}

// Sends a call. After a failure to connect, or a lost reply to a call that is safe to repeat, it backs off
// and retries, starting at the next endpoint.
Reply Metastore::Exchange(Call& call) {
  const Thrift arguments = Thrift::Struct(std::move(call.arguments));
  for (std::int64_t attempt = 0;; ++attempt) {
    std::unique_ptr<Connection> connection;
    try {
      connection = Borrow();
      Reply reply = connection->Call(call.method, arguments);
      const std::scoped_lock lock(mutex_);
      idle_.push_back(std::move(connection));
      return reply;
    } catch (const Error& error) {
      if (error.code() == ErrorCode::kCancelled) throw;
      const bool in_doubt = connection && call.repeat == Call::Repeat::kUnsafe;
      if (in_doubt || attempt == retries_ || error.code() == ErrorCode::kCorrupt || context_.cancelled()) {
        std::string_view remedy = "Check the address, and that it is running.";
        if (in_doubt) {
          remedy = "It may have been done all the same, so look before you try again.";
        } else if (connection) {
          remedy = "Check the address, and that it needs no Kerberos, TLS or framing, which lochan lacks.";
        }
        const Error failure(ErrorCode::kIo, Format("Cannot {} in the Hive metastore {}: {}. {}", call.what,
                                                   address_, error.what(), remedy));
        throw error.code() == ErrorCode::kCorrupt ? failure : Transient(failure);
      }
    }
    {
      const std::scoped_lock lock(mutex_);
      idle_.clear();
      ++current_;
    }
    context_.Sleep(kRequestBackoff.AfterAttempt(attempt + 2));
  }
}

Thrift Metastore::Send(Call call) {
  Reply reply = Exchange(call);
  const auto reject = [&](const Thrift& exception, int position) {
    const std::string message = Format("The Hive metastore {} would not {}: {}. Its log may say more.",
                                       address_, call.what, FirstLine(exception[1].text()));
    throw Rejection(Error(ErrorCode::kIo, message), position);
  };
  if (reply.is_failure) reject(reply.body, 0);
  for (const Thrift& field : reply.body.items()) {
    if (field.id() != 0) reject(field, field.id());
  }
  // A missing list must not pass for an empty one.
  if (!reply.body.Has(0) && (call.method.starts_with("get_") || call.method == "show_locks")) reject({}, 0);
  return std::move(reply.body.Edit(0));
}

std::optional<Thrift> Metastore::SendUnless(int position, Call call) {
  try {
    return Send(std::move(call));
  } catch (const Rejection& rejection) {
    if (rejection.position() != position) throw;
    return std::nullopt;
  }
}

std::optional<Thrift> Metastore::FindTable(const TableName& name) {
  constexpr int kNoSuchObject = 2;
  const Thrift request =
      Thrift::Struct({Thrift::Text(Lower(name.database)), Thrift::Text(Lower(name.table)), Capabilities()});
  return SendUnless(kNoSuchObject, {"look up " + name.ToString(), "get_table_req", {request}})
      .transform([](const Thrift& result) { return result[1]; });
}

void Metastore::AlterTable(const TableName& name, Thrift table,
                           const std::optional<TextMap::value_type>& guard, Reach reach) {
  TextMap environment;
  if (guard)
    environment = {{"expected_parameter_key", guard->first}, {"expected_parameter_value", guard->second}};
  if (reach == Reach::kPartitionsToo) environment["CASCADE"] = "true";
  Send({"alter " + name.ToString(),
        "alter_table_with_environment_context",
        {Thrift::Text(Lower(name.database)), Thrift::Text(Lower(name.table)), std::move(table),
         WithoutMeasuring(std::move(environment))},
        Call::Repeat::kUnsafe});
}

bool Metastore::UpdateTable(const TableName& name, const Thrift& entry) {
  AlterTable(name, entry);
  return true;
}

Thrift WithoutMeasuring(TextMap more) {
  more["DO_NOT_UPDATE_STATS"] = "true";
  return Thrift::Struct({Thrift::Map(more)});
}

Thrift Capabilities() {
  constexpr std::int32_t kInsertOnlyTables = 2;
  return Thrift::Struct({Thrift::I32s({kInsertOnlyTables})});
}

}  // namespace lochan::hive
