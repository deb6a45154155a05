#pragma once

#include <arrow/type_fwd.h>
#include <parquet/type_fwd.h>

#include <string>
#include <vector>

#include "format/dialect.h"

/// The schemas that Arrow and Spark keep in a footer, and trust over Parquet's own.
namespace lochan {

/// `stored`, plus what `recorded`, a field of an earlier file's Arrow schema, says beyond Parquet's types:
/// zones, categories, lengths and metadata. `recorded` may be null.
std::shared_ptr<arrow::Field> AsRecorded(const std::shared_ptr<arrow::Field>& stored,
                                         const std::shared_ptr<arrow::Field>& recorded);

/// Refuses values that a reader could not bring to the type of `recorded`.
void CheckFitsArrowField(const arrow::Array& values, const arrow::Field& recorded, const std::string& path,
                         const Dialect& dialect);

/// Rewrites the footer's Arrow schema so that every kind of list is read as a plain list. Arrow's reader
/// fails on a null in a fixed-size list.
void UsePlainLists(const parquet::FileMetaData& footer);

/// The JSON schema that Spark keeps in a footer, for `fields` that are stored as `stored`.
std::string SparkSchemaOf(const std::vector<Field>& fields, const arrow::FieldVector& stored,
                          const Dialect& dialect);

}  // namespace lochan
