#pragma once

#include "format/codec.h"
#include "format/dialect.h"
#include "format/file_format.h"

namespace lochan {

class OrcFormat final : public FileFormat {
 public:
  /// Who will read the new files. Java Paimon and Iceberg have their own conventions for the files of their
  /// tables.
  enum class Reader : std::uint8_t { kAny, kPaimon, kIceberg };

  explicit OrcFormat(const Options& options, Reader reader = Reader::kAny);

  std::string_view name() const override { return "orc"; }
  std::string suffix() const override { return suffix_; }
  std::int64_t block_size() const override { return block_size_; }
  std::int64_t EncoderMemory(const std::vector<Field>& fields) const override;
  std::unique_ptr<FileReader> OpenReader(InputFile file, std::shared_ptr<const ReadRequest> request,
                                         const BoundsTest& may_match) const override;
  std::optional<std::int64_t> CountRows(const InputFile& file) const override;
  std::optional<std::vector<Field>> ReadColumns(const InputFile& file) const override;
  /// The names and ids of the file's fields, at every depth. The id is -1 where there is none.
  static NameMapping ReadFieldIds(InputFile file);
  Dialect ReadDialect(const InputFile& file, const std::vector<Field>& fields,
                      const std::vector<Field>& keys) const override;
  std::unique_ptr<FileWriter> NewWriter(StagedOutput& output,
                                        const std::vector<Field>& fields) const override;

 private:
  Dialect dialect_;
  bool shifts_instants_;
  Codec codec_;
  std::string suffix_;
  std::int64_t block_size_;
  std::int64_t stripe_size_;
};

}  // namespace lochan
