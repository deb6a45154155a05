#include <duckdb/catalog/catalog.hpp>
#include <duckdb/catalog/catalog_entry/scalar_function_catalog_entry.hpp>
#include <duckdb/catalog/catalog_entry/schema_catalog_entry.hpp>
#include <duckdb/main/client_context_state.hpp>

#include "sql/duckdb/bridge.h"

namespace lochan {
namespace {

using ClockState = WithBridge<duckdb::ClientContextState>;
constexpr const char* kClockStateKey = "lochan clock";

// age() counts from today only if it has one argument. Returning null keeps the call as it is.
duckdb::unique_ptr<duckdb::Expression> NoteClockCall(duckdb::FunctionBindExpressionInput& call) {
  const auto state = call.context.registered_state->Get<ClockState>(kClockStateKey);
  if (state && call.children.size() < 2) state->bridge.repeatable = false;
  return nullptr;
}

}  // namespace

void WatchClockCalls(duckdb::Connection& connection, Bridge& bridge) {
  duckdb::ClientContext& context = *connection.context;
  context.registered_state->Insert(kClockStateKey, duckdb::make_shared_ptr<ClockState>(bridge));
  context.RunFunctionInTransaction([&] {
    duckdb::Catalog& system = duckdb::Catalog::GetSystemCatalog(context);
    duckdb::SchemaCatalogEntry& schema = system.GetSchema(context, "main");
    for (const char* name :
         {"now", "get_current_timestamp", "transaction_timestamp", "current_localtimestamp", "today",
          "current_date", "get_current_time", "current_localtime", "age"}) {
      schema
          .GetEntry(system.GetCatalogTransaction(context), duckdb::CatalogType::SCALAR_FUNCTION_ENTRY,
                    duckdb::Identifier(name))
          ->Cast<duckdb::ScalarFunctionCatalogEntry>()
          .functions.ApplyToFunctions(
              [](duckdb::ScalarFunction& function) { function.SetBindExpressionCallback(NoteClockCall); });
    }
  });
}

}  // namespace lochan
