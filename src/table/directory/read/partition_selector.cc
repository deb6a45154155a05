#include "table/directory/read/partition_selector.h"

#include <algorithm>
#include <set>

namespace lochan {
namespace {

bool Mentions(const Filter& filter, int column) {
  return filter.column == column || std::ranges::any_of(filter.operands, [&](const Filter& operand) {
           return Mentions(operand, column);
         });
}

}  // namespace

PartitionSelector PartitionSelector::Under(const std::vector<Partition>& prefixes) {
  const auto set =
      std::make_shared<const std::set<Partition, PartitionLess>>(prefixes.begin(), prefixes.end());
  const auto is_covered = [set](Partition partition) {
    while (!set->contains(partition)) {
      if (partition.empty()) return false;
      partition.pop_back();
    }
    return true;
  };
  PartitionSelector selector;
  for (const Partition& prefix : prefixes) selector.depth = std::max(selector.depth, prefix.size());
  selector.may_contain = [set, is_covered](const Partition& partition) {
    const auto next = set->lower_bound(partition);
    return (next != set->end() && HasPrefix(*next, partition)) || is_covered(partition);
  };
  selector.candidates = [set, is_covered](const Partition& prefix) -> std::optional<std::vector<Value>> {
    if (is_covered(prefix)) return std::nullopt;
    std::vector<Value> values;
    for (auto next = set->lower_bound(prefix); next != set->end() && HasPrefix(*next, prefix); ++next) {
      const Value& value = (*next)[prefix.size()];
      if (values.empty() || Compare(values.back(), value) != 0) values.push_back(value);
    }
    return values;
  };
  return selector;
}

PartitionSelector PartitionSelector::With(const PartitionPattern& pattern) {
  PartitionSelector selector;
  for (std::size_t level = 0; level < pattern.size(); ++level) {
    if (pattern[level]) selector.depth = level + 1;
  }
  selector.may_contain = [pattern](const Partition& partition) {
    for (std::size_t level = 0; level < std::min(partition.size(), pattern.size()); ++level) {
      if (pattern[level] && Compare(*pattern[level], partition[level]) != 0) return false;
    }
    return true;
  };
  selector.candidates = [pattern](const Partition& prefix) -> std::optional<std::vector<Value>> {
    if (prefix.size() >= pattern.size() || !pattern[prefix.size()]) return std::nullopt;
    return std::vector<Value>{*pattern[prefix.size()]};
  };
  return selector;
}

// Patterns that give a leading run of the keys go into one sorted set, so that testing a partition against
// many costs about as much as against one.
PartitionSelector PartitionSelector::WithAny(const std::vector<PartitionPattern>& patterns) {
  std::vector<Partition> prefixes;
  std::vector<PartitionSelector> parts;
  for (const PartitionPattern& pattern : patterns) {
    Partition values;
    for (const std::optional<Value>& value : pattern) {
      if (value) values.push_back(*value);
    }
    if (PartitionSelector part = With(pattern); part.depth > values.size()) {
      parts.push_back(std::move(part));
    } else {
      prefixes.push_back(std::move(values));
    }
  }
  if (!prefixes.empty() || parts.empty()) parts.push_back(Under(prefixes));
  if (parts.size() == 1) return parts[0];
  PartitionSelector selector{.depth = std::ranges::max(parts, {}, &PartitionSelector::depth).depth};
  selector.may_contain = [parts = std::move(parts)](const Partition& partition) {
    return std::ranges::any_of(parts,
                               [&](const PartitionSelector& part) { return part.may_contain(partition); });
  };
  return selector;
}

PartitionSelector PartitionSelector::Matching(const ScanFilter& filter, std::vector<int> key_columns) {
  PartitionSelector selector;
  for (std::size_t level = 0; level < key_columns.size(); ++level) {
    if (filter.may_contain || Mentions(filter.filter, key_columns[level])) selector.depth = level + 1;
  }
  selector.may_contain = [&filter, key_columns](const Partition& partition) {
    const auto bounds = [&](int column) {
      const auto level =
          static_cast<std::size_t>(std::ranges::find(key_columns, column) - key_columns.begin());
      return level < partition.size() ? Bounds::Exactly(partition[level]) : Bounds();
    };
    return filter.filter.MayMatch(bounds) && (!filter.may_contain || filter.may_contain(partition));
  };
  selector.candidates = [&filter, keys = std::move(key_columns)](const Partition& prefix) {
    return filter.filter.Candidates(keys[prefix.size()]);
  };
  return selector;
}

}  // namespace lochan
