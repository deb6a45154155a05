#pragma once

#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>

namespace lochan {

/// A catalog that keeps one table's metadata, and changes it on request. Requests and documents are the JSON
/// of Iceberg's REST protocol. A call that changes something throws a Refusal if it is known to have changed
/// nothing. After any other failure it may have taken effect, or may yet. Thread-safe.
class MetadataService {
 public:
  virtual ~MetadataService() = default;

  struct State {
    std::string file;  ///< Empty for a table that is only staged.
    std::shared_ptr<const nlohmann::json> document;
  };

  /// Nothing if the catalog has no table of that name.
  virtual std::optional<State> Load() = 0;
  /// The state in `file`, if that is the last one that the catalog gave. Does no I/O.
  virtual std::optional<State> Recall(const std::string& file) = 0;

  /// Nothing if a requirement does not hold.
  virtual std::optional<State> Commit(const nlohmann::json& requirements, const nlohmann::json& updates) = 0;

  /// These three give nothing if the name is taken. Stage() creates nothing: it says what the table would be,
  /// and a Commit() then creates it. It throws kUnsupported if the catalog cannot do that.
  virtual std::optional<State> Stage(const nlohmann::json& request) = 0;
  virtual std::optional<State> Create(const nlohmann::json& request) = 0;
  virtual std::optional<State> Register(const std::string& file) = 0;
};

}  // namespace lochan
