#include "sql/duckdb/macros.h"

#include <duckdb/catalog/catalog.hpp>
#include <duckdb/catalog/catalog_entry/duck_schema_entry.hpp>
#include <duckdb/catalog/catalog_entry/scalar_macro_catalog_entry.hpp>
#include <duckdb/catalog/catalog_entry/schema_catalog_entry.hpp>
#include <duckdb/catalog/catalog_entry/table_macro_catalog_entry.hpp>
#include <duckdb/catalog/default/default_generator.hpp>
#include <duckdb/parser/parsed_data/create_macro_info.hpp>
#include <duckdb/parser/parsed_data/create_scalar_function_info.hpp>
#include <duckdb/parser/parser.hpp>
#include <duckdb/parser/statement/create_statement.hpp>

#include "base/text.h"
#include "sql/duckdb/spark_functions.h"
#include "sql/parser/query_translation.h"

namespace lochan {
namespace {

using duckdb::CatalogType;

bool IsDuckDbFunction(duckdb::ClientContext& context, const std::string& name) {
  for (const char* schema : {"main", "pg_catalog"}) {
    for (const CatalogType type : {CatalogType::SCALAR_FUNCTION_ENTRY, CatalogType::TABLE_FUNCTION_ENTRY}) {
      duckdb::Catalog& system = duckdb::Catalog::GetSystemCatalog(context);
      if (system.GetSchema(context, schema)
              .GetEntry(system.GetCatalogTransaction(context), type, duckdb::Identifier(name)))
        return true;
    }
  }
  return false;
}

void AddPatternFunction(duckdb::Connection& connection, Bridge& bridge, const char* name, PatternUse use) {
  const auto translate = [&bridge, use](duckdb::DataChunk& patterns, duckdb::ExpressionState& /*state*/,
                                        duckdb::Vector& result) {
    duckdb::UnaryExecutor::Execute<duckdb::string_t, duckdb::string_t>(
        patterns.data[0], result, patterns.size(), [&](duckdb::string_t pattern) {
          return duckdb::StringVector::AddString(
              result, bridge.Guard([&] { return TranslateTimePattern(pattern.GetString(), use); }));
        });
  };
  duckdb::CreateScalarFunctionInfo info(
      duckdb::ScalarFunction(name, {duckdb::LogicalType::VARCHAR}, duckdb::LogicalType::VARCHAR, translate));
  connection.context->RegisterFunction(info);
}

}  // namespace

// DuckDB asks it for each function of one type that a query names, before it looks among its own.
class LazyMacros::Generator final : public duckdb::DefaultGenerator {
 public:
  Generator(duckdb::SchemaCatalogEntry& schema, CatalogType type, Bridge& bridge)
      : DefaultGenerator(schema.catalog), schema_(schema), type_(type), bridge_(bridge) {}

  using DefaultGenerator::CreateDefaultEntry;
  duckdb::unique_ptr<duckdb::CatalogEntry> CreateDefaultEntry(duckdb::ClientContext& context,
                                                              const duckdb::Identifier& written) override {
    const std::string name = Lower(TextOf(written));
    if (SparkFunctions().contains(name)) return EntryOf(context, name, SparkFunctions().at(name));
    if (!bridge_.find_macro || (name != kCurrentSchemaFunction && IsDuckDbFunction(context, name)))
      return nullptr;
    return bridge_.Guard([&]() -> duckdb::unique_ptr<duckdb::CatalogEntry> {
      const std::optional<std::string> stored = bridge_.find_macro(name);
      if (!stored) return nullptr;
      auto entry =
          EntryOf(context, name, QueryTranslation({*stored, 0, stored->size()}, bridge_.database).sql());
      if (entry) stored_.insert(name);
      return entry;
    });
  }

  duckdb::vector<duckdb::Identifier> GetDefaultEntries() override { return {}; }

  // The statements that drop the stored macros which it has made.
  std::vector<std::string> TakeDrops() {
    created_all_entries = false;  // DuckDB sets it when it looks for a name to suggest.
    std::vector<std::string> drops;
    for (const std::string& name : std::exchange(stored_, {}))
      drops.push_back(Format("DROP MACRO {}memory.main.{}", type_ == CatalogType::MACRO_ENTRY ? "" : "TABLE ",
                             DoubleQuoted(name)));
    return drops;
  }

 private:
  // Null if the macro is of the other type.
  duckdb::unique_ptr<duckdb::CatalogEntry> EntryOf(duckdb::ClientContext& context, const std::string& name,
                                                   std::string_view definition) const {
    duckdb::Parser parser(context);
    parser.ParseQuery(Format("CREATE MACRO {}{}", DoubleQuoted(name), definition));
    auto& info =
        parser.statements.at(0)->Cast<duckdb::CreateStatement>().info->Cast<duckdb::CreateMacroInfo>();
    if (info.type != type_) return nullptr;
    if (type_ == CatalogType::MACRO_ENTRY)
      return duckdb::make_uniq<duckdb::ScalarMacroCatalogEntry>(catalog, schema_, info);
    return duckdb::make_uniq<duckdb::TableMacroCatalogEntry>(catalog, schema_, info);
  }

  duckdb::SchemaCatalogEntry& schema_;
  const CatalogType type_;
  Bridge& bridge_;
  std::set<std::string> stored_;
};

LazyMacros::LazyMacros(duckdb::Connection& connection, Bridge& bridge) : connection_(connection) {
  AddPatternFunction(connection, bridge, kFormatPatternFunction, PatternUse::kFormat);
  AddPatternFunction(connection, bridge, kParsePatternFunction, PatternUse::kParse);
  AddPatternFunction(connection, bridge, kMatchPatternFunction, PatternUse::kMatch);
  duckdb::ClientContext& context = *connection.context;
  context.RunFunctionInTransaction([&] {
    auto& schema = duckdb::Catalog::GetSchema(context, "memory", "main").Cast<duckdb::DuckSchemaEntry>();
    for (const CatalogType type : {CatalogType::MACRO_ENTRY, CatalogType::TABLE_MACRO_ENTRY}) {
      auto generator = duckdb::make_uniq<Generator>(schema, type, bridge);
      generators_.push_back(generator.get());
      schema.GetCatalogSet(type).SetDefaultGenerator(std::move(generator));
    }
  });
}

void LazyMacros::ForgetStored() {
  for (Generator* generator : generators_) {
    for (const std::string& drop : generator->TakeDrops()) connection_.Query(drop);
  }
}

bool LazyMacros::IsBuiltIn(const std::string& function) {
  bool found = SparkFunctions().contains(function);
  connection_.Query("SELECT 1");  // This ends the last query, whose rows may not all have been read.
  connection_.context->RunFunctionInTransaction(
      [&] { found = found || IsDuckDbFunction(*connection_.context, function); });
  return found;
}

}  // namespace lochan
