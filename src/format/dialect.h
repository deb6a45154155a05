#pragma once

#include <arrow/type_fwd.h>

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/encoding/json.h"
#include "options/options.h"
#include "schema/data_type.h"

namespace lochan {

/// How another engine's files spell a table's types, so that new files can spell them the same way. The
/// default is lochan's own.
struct Dialect {
  static constexpr std::string_view kSpark = "spark";
  static constexpr std::string_view kHive = "hive";
  static constexpr std::string_view kPaimon = "paimon";
  static constexpr std::string_view kPolars = "polars";

  /// How one leaf is stored.
  struct Stored {
    /// Arrow's name of a type, such as `uint8` or `duration[ms]`, or a format's own word, such as `int96`.
    /// Empty for the way that lochan stores the declared type.
    std::string name;
    /// Where files differ, the one that holds most has the highest rank. A leaf without a type has -1.
    int rank = 0;
    bool varies = false;  ///< Some files have it in another way.
  };

  /// The one in `format-table.dialect`. Refuses text that is none.
  static Dialect From(const Options& options);
  std::string ToText() const;

  /// Takes over from another file's what this one lacks.
  void Add(const Dialect& other);

  /// The name of how the leaf at that path is stored; or nothing.
  std::string_view StoredAs(const std::string& path) const;

  /// Whether the files have instants where the column has timestamps without a zone, which are then in UTC.
  bool HasUtcClockIn(const Field& column) const;

  std::string writer;                    ///< One of those above, or empty.
  std::string zone;                      ///< The writer's, where its files depend on that.
  bool is_julian = false;                ///< Its INT96 timestamps are, whatever a footer says.
  bool has_keys = false;                 ///< The files hold the partition keys too.
  std::map<std::string, Stored> leaves;  ///< By path.
  /// The columns of which the files' Arrow schema says more than Parquet's types do.
  arrow::FieldVector arrow_fields;
  /// The same for their Spark schema, by path.
  nlohmann::json spark_fields = nlohmann::json::object();
  /// The footer's notes for pandas and GeoPandas, by their keys.
  nlohmann::json notes = nlohmann::json::object();
};

/// An Arrow schema as the text that Parquet footers have it in, and back.
std::string EncodeArrowSchema(const arrow::Schema& schema);
arrow::FieldVector DecodeArrowSchema(const std::string& text);

}  // namespace lochan
