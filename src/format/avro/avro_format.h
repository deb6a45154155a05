#pragma once

#include "format/avro/avro_encoder.h"
#include "format/file_format.h"

namespace lochan {

/// Paimon's Avro data files, and for reading, Iceberg's and those that a query names. A file is one piece,
/// and is fetched whole. A Paimon file's types are taken to be the request's, since Paimon keeps the schema
/// that each file was written with.
class AvroFormat final : public FileFormat {
 public:
  explicit AvroFormat(const Options& options);

  std::string_view name() const override { return "avro"; }
  std::string suffix() const override { return ".avro"; }
  std::int64_t block_size() const override { return std::int64_t{8} << 20; }
  void CheckFields(const std::vector<Field>& fields) const override;
  std::unique_ptr<FileReader> OpenReader(InputFile file, std::shared_ptr<const ReadRequest> request,
                                         const BoundsTest& may_match) const override;
  /// With the types that Avro's specification gives them.
  std::optional<std::vector<Field>> ReadColumns(const InputFile& file) const override;
  std::unique_ptr<FileWriter> NewWriter(StagedOutput& output,
                                        const std::vector<Field>& fields) const override;

 private:
  avro::Encoder::Compression compression_;
};

/// Adds the rows to a file whose schema is avro::SchemaOf(fields).
void EncodeRows(const arrow::RecordBatch& rows, const std::vector<Field>& fields, avro::Encoder& out);

}  // namespace lochan
