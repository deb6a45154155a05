#pragma once

#include "catalog/hive/thrift.h"
#include "options/options.h"

/// Between a directory table's options and the classes and parameters by which Hive reads its files.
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

/// A value of `file.format`. Throws kUnsupported, with a message that is a clause, if lochan would misread
/// the files.
std::string FormatOf(const Thrift& table);

/// The parameters that are options of lochan's, and what Hive's own parameters come to. `stored` has the keys
/// that a lochan has set, even if this one does not know them.
Options OptionsOf(const Thrift& table, const std::string& format, const Options& stored);

/// Changes the parameters of the table and its serde, so that OptionsOf() gives `after`.
void StoreOptions(const Options& before, const Options& after, Thrift& table);

/// Whether the files of a partition's storage descriptor are read as those of its table's are.
bool IsReadAlike(const Thrift& partition, const Thrift& table);

}  // namespace lochan::hive
