#include "sql/duckdb/result_chunks.h"

namespace lochan {

ResultChunks::ResultChunks(duckdb::Connection& connection, const std::string& sql)
    : context_(connection.context) {
  duckdb::unique_ptr<duckdb::QueryResult> result = connection.Submit(sql);
  if (result->HasError()) {
    error_ = result->GetErrorObject();
    return;
  }
  stream_ = std::make_unique<duckdb::QueryResultStream<>>(std::move(result));
  first_ = Fetch();
  // A statement that is not read to its end is rolled back.
  while (!has_ended_ && !has_rows()) Fetch();
}

// DuckDB's threads would keep running, and read objects that may be gone by then.
ResultChunks::~ResultChunks() {
  if (stream_ && !has_ended_ && stream_->IsOpen()) context_->Interrupt();
}

duckdb::unique_ptr<duckdb::DataChunk> ResultChunks::Next() { return first_ ? std::move(first_) : Fetch(); }

duckdb::unique_ptr<duckdb::DataChunk> ResultChunks::Fetch() {
  if (has_ended_) return nullptr;
  duckdb::unique_ptr<duckdb::DataChunk> chunk = stream_->Fetch();
  has_ended_ = !chunk;
  if (stream_->HasError()) error_ = stream_->GetErrorObject();
  if (chunk) chunk->Flatten();
  return chunk;
}

bool ResultChunks::has_rows() const {
  return stream_->GetStatementProperties().return_type == duckdb::StatementReturnType::QUERY_RESULT;
}

duckdb::vector<std::string> ResultChunks::names() const {
  return duckdb::IdentifiersToStrings(stream_->GetNames());
}

}  // namespace lochan
