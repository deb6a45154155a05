#pragma once

#include <vector>

#include "table/paimon/read/aggregate.h"

namespace lochan::paimon {

/// An Accumulator for the functions that combine the elements of arrays, or the entries of maps. Where Java
/// gives them in the order of a hash table, this keeps the order in which they came.
class Collector {
 public:
  Collector(const Aggregate& aggregate, std::shared_ptr<arrow::Array> values);

  void Add(std::uint32_t row) { held_ = Combine(std::move(held_), ElementsOf(row)); }
  void AddOlder(std::uint32_t row);
  void Retract(std::uint32_t row);
  void Reset(std::optional<std::uint32_t> row) { held_ = row ? ElementsOf(*row) : std::nullopt; }
  void Emit();
  std::shared_ptr<arrow::Array> Finish();

 private:
  struct Element {
    std::int64_t at;  ///< Its position in `elements_`.
    /// For a row that was put together from several: the position to take each field from.
    std::vector<std::int64_t> fields;

    std::int64_t SourceOf(std::size_t field) const { return fields.empty() ? at : fields[field]; }
  };
  /// Nothing stands for null.
  using Elements = std::optional<std::vector<Element>>;

  Elements ElementsOf(std::uint32_t row) const;
  Elements Combine(Elements older, Elements newer) const;
  /// Applies a newer element to the one with its key.
  void Update(Element& older, const Element& newer) const;
  /// Bytes that are equal for the elements that count as the same.
  std::string KeyOf(const Element& element) const;
  std::weak_ordering CompareOrder(const Element& a, const Element& b) const;

  const Aggregate& aggregate_;
  const std::shared_ptr<arrow::Array> values_;
  const std::shared_ptr<arrow::Array> elements_;  ///< Of all the arrays or maps together.
  std::shared_ptr<arrow::Array> rows_;            ///< Those, or a map's values.
  Elements held_;
  std::vector<Element> emitted_;
  std::vector<std::int32_t> ends_ = {0};
  std::vector<std::uint8_t> is_valid_;
};

}  // namespace lochan::paimon
