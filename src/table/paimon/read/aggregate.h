#pragma once

#include <arrow/type_fwd.h>

#include "options/options.h"
#include "schema/value.h"

namespace lochan::paimon {

/// How the values that one key's rows have in a column are combined into one.
struct Aggregate {
  enum class Function : std::uint8_t {
    kLast,
    kLastNonNull,
    kFirst,
    kFirstNonNull,
    kMin,
    kMax,
    kSum,
    kProduct,
    kList,
    kBitmap,
    // These combine the elements of arrays, or the entries of maps.
    kCollect,
    kMergeMap,
    kMergeMapByTime,
    kNestedUpdate,
    kNestedPartialUpdate,
  };

  /// The function of that name, with the column's options. Refuses a function that does not suit the column's
  /// type.
  static Aggregate Named(std::string_view name, const Field& column, const Options& options);

  /// Whether it makes new values, instead of choosing a row's.
  bool computes() const { return function >= Function::kSum && !collects(); }
  bool collects() const { return function >= Function::kCollect; }

  Function function = Function::kLastNonNull;
  Field column;
  bool ignore_retract = false;
  std::string delimiter;
  bool distinct = false;
  std::int64_t most_elements = INT32_MAX;
  /// Positions among the fields of an array's element, or of a map's value.
  std::vector<int> key_fields;
  std::vector<int> order_fields;
};

class Collector;

/// Applies an aggregate to the rows of one key after another.
class Accumulator {
 public:
  Accumulator(const Aggregate& aggregate, std::shared_ptr<arrow::Array> values);
  ~Accumulator();

  void Add(std::uint32_t row);
  /// Adds a row as if it had come before the others.
  void AddOlder(std::uint32_t row);
  void Retract(std::uint32_t row);
  /// Forgets the rows so far, and starts from the value of `row`, or from null.
  void Reset(std::optional<std::uint32_t> row);

  /// Puts the key's value in the result, and starts on the next.
  void Emit();
  std::shared_ptr<arrow::Array> Finish();

 private:
  Value Combine(const Value& a, const Value& b, bool inverse) const;

  const Aggregate& aggregate_;
  std::shared_ptr<arrow::Array> values_;
  std::optional<std::uint32_t> row_;
  Value value_;
  bool started_ = false;
  /// Builds the computed values, or else the numbers of the rows to take values from.
  std::unique_ptr<arrow::ArrayBuilder> result_;
  std::unique_ptr<Collector> collector_;  ///< Does all the work of a function that collects.
};

}  // namespace lochan::paimon
