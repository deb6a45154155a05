#pragma once

#include <orc/Type.hh>

#include <memory>
#include <optional>
#include <vector>

#include "format/dialect.h"
#include "schema/time_zone.h"

namespace lochan {

/// How a new ORC file stores a table's columns in a Dialect.
class OrcSpelling {
 public:
  /// With `shifts_instants`, instants are stored shifted by this process's zone, as Java Paimon stores them.
  OrcSpelling(const Dialect& dialect, std::vector<Field> fields, bool shifts_instants);

  /// The type of the rows that Store() returns.
  const DataType& stored_row() const { return stored_; }
  /// stored_row() as an ORC type, with the attributes that Spark needs.
  std::unique_ptr<orc::Type> OrcType() const;
  /// The zone of the JVM whose files this writer imitates. Nothing if no column depends on it.
  const std::optional<TimeZone>& jvm_zone() const { return jvm_zone_; }
  /// The writer's zone to record in the stripes. It is UTC for a fixed offset such as GMT+05:30, for which
  /// the ORC library has no zone file.
  TimeZone stripe_zone() const;

  /// Converts rows to stored_row(). Refuses a value that would change.
  std::shared_ptr<arrow::StructArray> Store(const arrow::RecordBatch& rows) const;

 private:
  std::string SpellingAt(const std::string& path, const DataType& type) const;
  DataType StoredType(const std::string& path, const DataType& type) const;
  std::shared_ptr<arrow::Array> StoreTimes(const arrow::Array& times, const std::string& path,
                                           const DataType& type) const;
  void Annotate(const orc::Type& stored, const DataType& type, const std::string& path) const;

  const Dialect& dialect_;
  std::vector<Field> fields_;
  DataType stored_;
  std::optional<TimeZone> jvm_zone_;
  bool shifts_instants_ = false;
};

}  // namespace lochan
