// conda-forge's Snappy takes far longer to unpack than the 1.1.7 in DuckDB's source, which the build compiles
// in. Arrow and ORC call this function, and the loader finds it here before it looks in libsnappy.

#include <snappy.h>

#include <cstddef>

// NOLINTBEGIN(readability-identifier-naming)
namespace duckdb_snappy {
bool RawUncompress(const char* compressed, std::size_t compressed_length, char* uncompressed);
}

bool snappy::RawUncompress(const char* compressed, std::size_t compressed_length, char* uncompressed) {
  return duckdb_snappy::RawUncompress(compressed, compressed_length, uncompressed);
}
// NOLINTEND(readability-identifier-naming)
