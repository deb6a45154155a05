#pragma once

#include <arrow/type_fwd.h>

#include <map>
#include <string>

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
  static constexpr std::string_view kIceberg =
      "iceberg";  ///< Of an Iceberg table's ORC files. It is never stored.

  /// How one leaf is stored.
  struct Stored {
    /// Arrow's name of a type, such as `uint8` or `duration[ms]`, or a format's own word, such as `int96`.
    /// Empty for the way that lochan stores the declared type.
    std::string name;
    /// Where files disagree, the spelling with the highest rank wins: the one that holds the most values. A
    /// leaf that has only the null type has rank -1.
    int rank = 0;
    bool varies = false;  ///< Some files have it in another way.
  };

  /// Parses the option `format-table.dialect`. Refuses text that is not a dialect.
  static Dialect From(const Options& options);
  std::string ToText() const;

  /// Merges in another file's dialect: fills in what this one lacks, and keeps each leaf's higher-ranked
  /// spelling.
  void Add(const Dialect& other);

  /// Moves what it says of a column to another name, or forgets that.
  void MoveColumn(const std::string& name, const std::optional<std::string>& to);

  /// The Stored::name of the leaf at `path`; empty if the dialect does not have that leaf.
  std::string_view StoredAs(const std::string& path) const;

  /// Whether the files store instants for a timestamp without a zone in `column`. Such a timestamp is in UTC.
  bool HasUtcClockIn(const Field& column) const;

  std::string writer;                    ///< kSpark, kHive, kPaimon, kPolars, or empty.
  std::string zone;                      ///< The writer's time zone, if its files depend on it.
  bool is_julian = false;                ///< INT96 timestamps are Julian, whatever a footer says.
  bool has_keys = false;                 ///< The files hold the partition keys too.
  std::map<std::string, Stored> leaves;  ///< By path.
  /// The columns for which the files' Arrow schema says more than Parquet's types do.
  arrow::FieldVector arrow_fields;
  /// The columns for which the files' Spark schema says more than Parquet's types do, by path.
  nlohmann::json spark_fields = nlohmann::json::object();
  /// The footer's notes for pandas and GeoPandas, by their keys.
  nlohmann::json notes = nlohmann::json::object();
};

/// Converts an Arrow schema to and from the base64 text that Parquet footers store.
std::string EncodeArrowSchema(const arrow::Schema& schema);
arrow::FieldVector DecodeArrowSchema(const std::string& text);

}  // namespace lochan
