#pragma once

#include <functional>
#include <map>
#include <mutex>

#include "format/avro/avro_decoder.h"

namespace lochan::avro {

/// Parsed schemas by their text. A table's files mostly share one, and parsing it takes longer than decoding
/// a small file. Thread-safe.
class SchemaCache {
 public:
  std::shared_ptr<const Type> Get(std::string_view json);

 private:
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<const Type>, std::less<>> schemas_;
};

/// An Avro object container file: null, deflate, snappy or zstandard.
class File {
 public:
  /// Writers make blocks of 64 KiB or so.
  static constexpr std::size_t kMaxBlock = std::size_t{256} << 20;

  /// Reads the header. `bytes` must outlive the file.
  File(std::string_view bytes, SchemaCache& schemas);

  const Type& schema() const { return *schema_; }
  /// Empty if the header lacks the key.
  std::string_view metadata(std::string_view key) const;

  bool has_metadata(std::string_view key) const { return metadata_.contains(key); }

  /// Calls `read` for each record. It must consume exactly one, and the views that it takes are valid only
  /// until it returns.
  void ForEachRecord(const std::function<void(Decoder&)>& read) const;
  /// As ForEachRecord(), for the one block at `offset`. Start with 0; each call advances `offset`. Returns
  /// false at the end of the file.
  bool ReadBlock(std::size_t& offset, const std::function<void(Decoder&)>& read) const;

 private:
  std::map<std::string_view, std::string_view> metadata_;
  std::shared_ptr<const Type> schema_;
  std::string_view sync_;
  std::string_view blocks_;
};

}  // namespace lochan::avro
