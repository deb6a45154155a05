#include "catalog/hive/view_entry.h"

#include "base/clock.h"
#include "base/encoding/json.h"
#include "base/errors.h"
#include "base/process.h"
#include "base/text.h"
#include "catalog/hive/columns.h"
#include "catalog/hive/fields.h"

namespace lochan::hive {
namespace {

// The original text of lochan's views is JSON in ASCII, since the metastore's database may not store other
// characters.

void ReadOwnView(const Thrift& entry, View& view) {
  try {
    const nlohmann::json stored = ParseJson(entry[table_field::kViewOriginalText].text());
    view.query = stored.at("query");
    view.columns = SchemaOf(entry, "string").fields;
    ReadViewProperties(stored.at("properties").get<Options::Map>(), view);
  } catch (const nlohmann::json::exception&) {
    Fail(ErrorCode::kCorrupt, "The view {} is damaged. Drop it in Hive, and create it again.",
         view.name.ToString());
  }
}

void ReadOthersView(const Thrift& entry, TextMap& parameters, View& view) {
  view.serves_other_engines = true;
  view.query = entry[table_field::kViewExpandedText].text();
  view.dialect = parameters.contains("presto_view")                ? "trino"
                 : parameters.contains("spark.sql.create.version") ? "spark"
                                                                   : "hive";
  try {
    view.columns = SchemaOf(entry, "string").fields;
  } catch (const Error& error) {
    // Such a view can still be listed and dropped. Without columns, no query runs it.
    if (error.code() != ErrorCode::kUnsupported) throw;
  }
  // Spark records the catalog and the database that were current.
  const std::string catalog = parameters["view.catalogAndNamespace.part.0"];
  view.catalog_alias = catalog;
  if (!catalog.empty() && catalog != "spark_catalog") view.obstacle = "it reads another catalog";
  // Such an entry's text does not say which database its names are in.
  if (EqualsIgnoreCase(parameters["table_type"], "iceberg-view"))
    view.obstacle = "it is an Iceberg view in a metastore";
  for (std::size_t i = 0; parameters.contains(Format("view.query.out.col.{}", i)); ++i)
    view.query_columns.push_back(parameters[Format("view.query.out.col.{}", i)]);
  view.database = parameters[catalog.empty() ? "view.default.database" : "view.catalogAndNamespace.part.1"];
}

}  // namespace

bool IsView(const Thrift& entry) { return entry[table_field::kType].text() == kViewType; }

std::optional<View> ViewOf(const Thrift& entry) {
  if (!IsView(entry)) return std::nullopt;
  TextMap parameters = entry[table_field::kParameters].map();
  View view{.name = {entry[table_field::kDatabase].text(), entry[table_field::kName].text()},
            .comment = parameters["comment"]};
  // An engine that replaces the view may keep its parameters.
  if (parameters.contains(kOwnView) &&
      entry[table_field::kViewExpandedText].text() == kQueryForOtherEngines) {
    ReadOwnView(entry, view);
  } else {
    ReadOthersView(entry, parameters, view);
  }
  return view;
}

void RequireOwnView(const TableName& name, const std::optional<Thrift>& entry) {
  const std::optional<View> view = entry.and_then(ViewOf);
  if (!view || view->serves_other_engines)
    Fail(ErrorCode::kConflict, "Another job has just dropped or replaced {}. Run the statement again.",
         name.ToString());
}

Thrift EntryOfView(const View& view) {
  TableSchema schema{view.columns};
  schema.AssignFieldIds();
  TextMap parameters = {{kOwnView, "1"}};
  if (!view.comment.empty()) parameters["comment"] = view.comment;
  StoreSchema(schema, parameters);
  Thrift storage;
  storage.Set(storage_field::kColumns, DataColumns(schema, {}, "string"))
      .Set(storage_field::kSerde, Thrift().Set(serde_field::kParameters, Thrift::Map({})))
      .Set(storage_field::kBucketColumns, Thrift::Texts({}))
      .Set(storage_field::kSortColumns, Thrift::Structs({}))
      .Set(storage_field::kParameters, Thrift::Map({}));
  const nlohmann::json original = {{"query", view.query}, {"properties", PropertiesOfView(view)}};
  return Thrift()
      .Set(table_field::kName, Thrift::Text(Lower(view.name.table)))
      .Set(table_field::kDatabase, Thrift::Text(Lower(view.name.database)))
      .Set(table_field::kOwner, Thrift::Text(UserName()))
      .Set(table_field::kCreateTime, Thrift::I32(static_cast<std::int32_t>(NowMillis() / 1000)))
      .Set(table_field::kStorage, storage)
      .Set(table_field::kPartitionKeys, Thrift::Structs({}))
      .Set(table_field::kParameters, Thrift::Map(parameters))
      .Set(table_field::kViewOriginalText, Thrift::Text(original.dump(-1, ' ', true)))
      .Set(table_field::kViewExpandedText, Thrift::Text(kQueryForOtherEngines))
      .Set(table_field::kType, Thrift::Text(kViewType));
}

}  // namespace lochan::hive
