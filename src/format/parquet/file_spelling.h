#pragma once

#include <arrow/type_fwd.h>
#include <parquet/schema.h>

#include <memory>
#include <vector>

#include "format/dialect.h"

namespace lochan {

/// How a new Parquet file stores a table's columns in a Dialect, and what its footer says of them.
class FileSpelling {
 public:
  /// With `all_int96`, timestamps of which the dialect says nothing are INT96. Refuses what it cannot store.
  FileSpelling(const Dialect& dialect, std::vector<Field> fields, bool all_int96);

  /// The fields of the arrays that Store() returns.
  const arrow::FieldVector& stored_fields() const { return stored_; }
  /// Converts a column's values to the form in which the file stores them. Refuses a value that would change.
  std::shared_ptr<arrow::Array> Store(int column, const std::shared_ptr<arrow::Array>& values) const;

  /// Arrow's Parquet schema for stored_fields(), with the annotations that Arrow's types cannot ask for.
  parquet::schema::NodePtr Annotate(const parquet::schema::NodePtr& root) const;
  /// The key-value entries for the footer, or null if there are none.
  std::shared_ptr<const arrow::KeyValueMetadata> FooterEntries() const;

 private:
  struct Leaf {
    std::string spelling;
    std::shared_ptr<arrow::DataType> type;
  };

  Leaf Choose(const std::string& path, const DataType& type, bool all_int96) const;
  parquet::schema::NodePtr AnnotateFrom(const parquet::schema::NodePtr& node, std::size_t& leaf) const;
  std::shared_ptr<arrow::Field> RecordedField(int column) const;

  const Dialect& dialect_;
  std::vector<Field> fields_;
  std::vector<Leaf> leaves_;
  std::vector<std::size_t> first_leaves_;  ///< Of each column.
  arrow::FieldVector stored_;
};

}  // namespace lochan
