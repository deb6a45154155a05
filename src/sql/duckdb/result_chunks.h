#pragma once

// Arrow's declaration of the C data interface must come before DuckDB's copy of it.
#include <arrow/c/abi.h>

#include <duckdb.hpp>
#include <duckdb/main/query_result_stream.hpp>
#include <optional>

namespace lochan {

/// The rows of a statement, which runs while they are read. Destroying it stops the statement.
class ResultChunks {
 public:
  /// Runs the statement up to its first rows, or to its end if it gives none. Look at error() next.
  ResultChunks(duckdb::Connection& connection, const std::string& sql);
  ResultChunks(const ResultChunks&) = delete;
  ResultChunks& operator=(const ResultChunks&) = delete;
  ~ResultChunks();

  /// Null at the end, and after an error.
  duckdb::unique_ptr<duckdb::DataChunk> Next();
  const std::optional<duckdb::ErrorData>& error() const { return error_; }

  bool has_rows() const;
  const duckdb::vector<duckdb::LogicalType>& types() const { return stream_->GetTypes(); }
  duckdb::vector<std::string> names() const;

 private:
  duckdb::unique_ptr<duckdb::DataChunk> Fetch();

  const duckdb::shared_ptr<duckdb::ClientContext> context_;
  std::unique_ptr<duckdb::QueryResultStream<>> stream_;
  duckdb::unique_ptr<duckdb::DataChunk> first_;
  std::optional<duckdb::ErrorData> error_;
  bool has_ended_ = false;
};

}  // namespace lochan
