#pragma once

#include "session/attached_catalog.h"

namespace lochan {

/// Macros as files in `<warehouse>/_lochan/macros`. A file holds what follows the name in CREATE MACRO. A
/// catalog without a warehouse has none.
class StoredMacros {
 public:
  explicit StoredMacros(const AttachedCatalog& home) : home_(home) {}

  std::vector<std::string> List() const;
  std::optional<std::string> Find(const std::string& name) const;
  /// False if the name is taken, and `replaces` is not set.
  bool Store(const std::string& name, std::string_view definition, bool replaces) const;
  void Drop(const std::string& name) const;

 private:
  std::string PathOf(const std::string& name) const;

  const AttachedCatalog& home_;
};

}  // namespace lochan
