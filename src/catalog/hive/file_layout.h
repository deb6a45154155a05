#pragma once

#include "catalog/hive/thrift.h"
#include "options/options.h"

/// Converts between a directory table's options and the classes and parameters by which Hive reads its files.
namespace lochan::hive {

inline constexpr std::string_view kNullPartition = "__HIVE_DEFAULT_PARTITION__";

struct Classes {
  std::string_view input;
  std::string_view output;
  std::string_view serde;
};

inline constexpr Classes kTextClasses = {"org.apache.hadoop.mapred.TextInputFormat",
                                         "org.apache.hadoop.hive.ql.io.HiveIgnoreKeyTextOutputFormat",
                                         "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe"};

void SetClasses(const Classes& classes, Thrift& storage);
const Classes& ClassesOf(std::string_view format);

/// The table's `file.format`. If lochan would misread the files, throws kUnsupported with a message that
/// completes "it has ...".
std::string FormatOf(const Thrift& table);

/// The table's options: the parameters that are lochan options, and the equivalents of Hive's own parameters.
/// A key in `stored` was set by some release of lochan, and is kept even if this release does not know it.
Options OptionsOf(const Thrift& table, const std::string& format, const Options& stored);

/// Changes the parameters of the table and its serde, so that OptionsOf() gives `after`.
void StoreOptions(const Options& before, const Options& after, Thrift& table);

/// Whether two storage descriptors, a partition's and its table's, have the same file format and delimiter.
bool IsReadAlike(const Thrift& partition, const Thrift& table);

}  // namespace lochan::hive
