#include "base/errors.h"
#include "table/iceberg/metadata/manifest.h"

// Any bytes as an Avro file: skipped whole, read as a manifest list, and read as each kind of manifest.
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace lochan;
  static const iceberg::Metadata kTable{
      .specs = {{0, {}}, {1, {{{.source_id = 2, .id = 1000, .type = {TypeKind::kInt}}}}}}};
  const auto attempt = [&](const auto& read) {
    try {
      avro::SchemaCache schemas;
      read(avro::File({data, size}, schemas));
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): an Error is the right answer to bad input.
    }
  };
  attempt(
      [](const avro::File& file) { file.ForEachRecord([&](avro::Decoder& in) { in.Skip(file.schema()); }); });
  attempt(iceberg::ReadManifestList);
  for (const bool deletes : {false, true}) {
    attempt([&](const avro::File& file) {
      iceberg::ReadManifest(
          file, {.spec_id = static_cast<int>(size % 2), .holds_deletes = deletes}, kTable, {1, 2},
          [](iceberg::Entry& entry) { entry.details.BoundsOf({.type = {TypeKind::kDecimal, 38}, .id = 1}); });
    });
  }
  return 0;
}
