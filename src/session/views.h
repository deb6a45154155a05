#pragma once

#include "catalog/view.h"
#include "lochan/error.h"
#include "session/names.h"

/// What a stored view's query means.
namespace lochan {

/// The View::database of a view that was made while the current database was in another catalog. No database
/// can have this name.
inline constexpr std::string_view kDatabaseOfOtherCatalog = "_none";

/// Thrown for a name that was looked up as a table's, and is a view's. A query catches it, and reads the
/// view.
class IsAView : public Error {
 public:
  explicit IsAView(std::shared_ptr<const View> view);

  const std::shared_ptr<const View>& view() const { return view_; }

 private:
  std::shared_ptr<const View> view_;
};

/// For a view in another engine's SQL.
[[noreturn]] void RefuseDialect(const View& view, std::string_view cause);

/// The query that reads the view, with the columns that it was made with. Refuses a view in another engine's
/// SQL, unless that means the same here.
std::string QueryOfView(const View& view);

/// The database of the tables that the view's query names without one, as its author would spell it.
std::string DatabaseOfQuery(const View& view);

/// What a table's name in the view's query is in this session, where the view's catalog may have another name
/// than its author knew.
TableReference ReferenceInView(const View& view, const TableReference& written);

}  // namespace lochan
