#pragma once

#include <optional>
#include <string>
#include <vector>

#include "table/table.h"

namespace lochan {

/// The name of lochan's SQL among the dialects of a view.
inline constexpr const char* kOwnDialect = "lochan";

/// What lochan stores where other engines look for a view's query. They would take lochan's SQL for their
/// own, and could return other rows; this makes them fail instead.
inline constexpr const char* kQueryForOtherEngines =
    "This view is in lochan's SQL, and only lochan can run it.";

/// A stored query.
struct View {
  TableName name;
  std::vector<Field> columns;  ///< As they were when it was made.
  std::string comment;
  std::string query;
  std::string dialect = kOwnDialect;  ///< Of `query`.
  /// Whether it has a query for another engine, which replacing it would lose.
  bool serves_other_engines = false;
  /// The database, in the view's catalog, of the tables that the query names without one. Empty for the
  /// view's own.
  std::string database;
  /// The name by which the view's author knew its catalog. The query's table names may start with it.
  std::string catalog_alias;
  /// The names that its query gave its columns when it was made, if the engine has recorded them.
  std::vector<std::string> query_columns;
  /// Set if lochan cannot run it, whatever its query says: "it reads another catalog".
  std::string obstacle;
};

/// A catalog's views. Names are taken and given as they are stored.
class ViewStore {
 public:
  virtual ~ViewStore() = default;

  virtual std::vector<std::string> List(const std::string& database) = 0;
  virtual std::optional<View> Find(const TableName& name) = 0;
  /// False if the name is taken.
  virtual bool Create(const View& view) = 0;
  /// Replaces the view of that name. A query finds the old one or the new one, unless the store says
  /// otherwise.
  virtual void Replace(const View& view) = 0;
  /// Dropping what is not there succeeds.
  virtual void Drop(const TableName& name) = 0;
};

/// What a view needs beside its query and columns, as properties for a catalog that has no other place.
Options::Map PropertiesOfView(const View& view);
void ReadViewProperties(const Options::Map& properties, View& view);

}  // namespace lochan
