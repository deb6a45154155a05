#pragma once

#include "format/codec.h"
#include "format/dialect.h"
#include "format/file_format.h"

namespace lochan {

/// In a Dialect, the suffix on the name of a time type that is marked as adjusted to UTC.
inline constexpr std::string_view kAdjustedTime = " adjusted";

class ParquetFormat final : public FileFormat {
 public:
  /// What new files say of their columns beyond names and types.
  enum class Schema : std::uint8_t {
    kPlain,    ///< Nothing, so that any table can take them over.
    kExact,    ///< Their ids, and NOT NULL.
    kIceberg,  ///< As kExact, with the types that Iceberg's specification asks for.
    kLegacy,   ///< As kPlain, with the types that old versions of Hive read.
  };

  explicit ParquetFormat(const Options& options, Schema schema = Schema::kPlain);

  std::string_view name() const override { return "parquet"; }
  std::string suffix() const override { return suffix_; }
  std::int64_t block_size() const override { return block_size_; }
  std::unique_ptr<FileReader> OpenReader(InputFile file, std::shared_ptr<const ReadRequest> request,
                                         const BoundsTest& may_match) const override;
  std::optional<std::int64_t> CountRows(const InputFile& file) const override;
  std::optional<std::vector<Field>> ReadColumns(const InputFile& file) const override;
  /// The names and ids of the file's fields, at every depth. The id is -1 where there is none.
  static NameMapping ReadFieldIds(InputFile file);
  Dialect ReadDialect(const InputFile& file, const std::vector<Field>& fields,
                      const std::vector<Field>& keys) const override;
  bool MayNeedWriterConventions(const InputFile& file, const std::vector<Field>& fields) const override;
  /// As ReadColumns() above, and also sets `rows` to the file's row count.
  static std::vector<Field> ReadColumns(const InputFile& file, std::int64_t& rows);
  /// The program that the footer names: `DuckDB version v1.4.3 (build ...)`.
  static std::string CreatorOf(InputFile file);
  std::unique_ptr<FileWriter> NewWriter(StagedOutput& output,
                                        const std::vector<Field>& fields) const override;

 private:
  Schema schema_;
  Dialect dialect_;
  Codec codec_;
  std::string suffix_;
  std::int64_t block_size_;
};

}  // namespace lochan
