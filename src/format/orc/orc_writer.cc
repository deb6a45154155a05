#include <arrow/api.h>
#include <arrow/io/interfaces.h>
#include <bit>
#include <orc/OrcFile.hh>

#include "base/arrow_status.h"
#include "format/arrow_io.h"
#include "format/orc/arrow_to_orc.h"
#include "format/orc/file_spelling.h"
#include "format/orc/file_tail.h"
#include "format/orc/orc_format.h"
#include "format/orc/orc_marks.h"
#include "options/option_list.h"

namespace lochan {
namespace {

constexpr std::int64_t kRowsPerBatch = 1024;

// An output stream that holds back the last bytes written, so that the file's tail can be changed at the end.
class OrcOutput final : public orc::OutputStream {
 public:
  explicit OrcOutput(StagedOutput& output) : stream_(AsArrowStream(output)) {}

  std::uint64_t getLength() const override { return Unwrap(stream_->Tell()) + held_.size(); }
  std::uint64_t getNaturalWriteSize() const override { return 128 << 10; }
  const std::string& getName() const override { return name_; }

  void write(const void* bytes, std::size_t length) override {
    constexpr std::size_t kLongestPostscript = 256;
    held_.append(static_cast<const char*>(bytes), length);
    const std::size_t ready = held_.size() - std::min(held_.size(), kLongestPostscript);
    Check(stream_->Write(held_.data(), static_cast<std::int64_t>(ready)));
    held_ = held_.substr(ready);
  }

  void close() override {}

  std::string& held() { return held_; }

  void Finish() {
    Check(stream_->Write(std::exchange(held_, {})));
    Check(stream_->Close());
  }

 private:
  std::shared_ptr<arrow::io::OutputStream> stream_;
  std::string held_;
  std::string name_ = "staged file";
};

class OrcWriter final : public FileWriter {
 public:
  OrcWriter(StagedOutput& output, OrcSpelling spelling, const Dialect& dialect, orc::WriterOptions options)
      : output_(output),
        spelling_(std::move(spelling)),
        type_(spelling_.OrcType()),
        is_compressed_(options.getCompression() != orc::CompressionKind_NONE),
        // If the footer named the Gregorian calendar, Java Paimon and Iceberg would convert the days to
        // Julian ones.
        names_calendar_(dialect.writer != Dialect::kPaimon && dialect.writer != Dialect::kIceberg) {
    if (!spelling_.stripe_zone().is_utc()) options.setTimezoneName(spelling_.stripe_zone().name());
    writer_ = orc::createWriter(*type_, &output_, options);
    if (spelling_.jvm_zone()) writer_->addUserMetadata(kJvmZoneKey, spelling_.jvm_zone()->name());
    // When a table is adopted later, this key identifies the file as one in Spark's dialect.
    if (dialect.writer == Dialect::kSpark) writer_->addUserMetadata(kSparkOrcVersionKey, "3.1.0");
  }

  void Write(const std::shared_ptr<arrow::RecordBatch>& rows) override {
    const std::shared_ptr<arrow::StructArray> all = spelling_.Store(*rows);
    const std::unique_ptr<orc::ColumnVectorBatch> batch =
        writer_->createRowBatch(std::min(rows->num_rows(), kRowsPerBatch));
    for (std::int64_t first = 0; first < rows->num_rows(); first += kRowsPerBatch) {
      ArrowToOrc(*all->Slice(first, kRowsPerBatch), spelling_.stored_row(), *batch);
      writer_->add(*batch);
    }
  }

  std::int64_t size() const override { return static_cast<std::int64_t>(output_.getLength()); }
  void Close() override {
    writer_->close();
    if (names_calendar_) output_.held() = WithGregorianCalendar(output_.held(), is_compressed_);
    output_.Finish();
  }

 private:
  OrcOutput output_;
  OrcSpelling spelling_;
  std::unique_ptr<orc::Type> type_;
  bool is_compressed_;
  bool names_calendar_;
  std::unique_ptr<orc::Writer> writer_;
};

std::int64_t CountColumns(const std::vector<Field>& fields) {
  std::int64_t count = std::ssize(fields);
  for (const Field& field : fields) count += CountColumns(field.type.children);
  return count;
}

// The compression block size. Each column has several streams, whose buffers and compressor tables grow with
// the block size. So wide tables get smaller blocks, as they do from ORC's Java writer.
std::int64_t CompressionBlockFor(const std::vector<Field>& fields) {
  const auto share =
      static_cast<std::uint64_t>(2 * option::kMiB / std::max<std::int64_t>(1, CountColumns(fields)));
  return static_cast<std::int64_t>(std::clamp<std::uint64_t>(std::bit_floor(share), 4 << 10, 64 << 10));
}

orc::CompressionKind ToOrcCodec(arrow::Compression::type codec) {
  switch (codec) {
    case arrow::Compression::SNAPPY:
      return orc::CompressionKind_SNAPPY;
    case arrow::Compression::GZIP:
      return orc::CompressionKind_ZLIB;
    case arrow::Compression::ZSTD:
      return orc::CompressionKind_ZSTD;
    case arrow::Compression::LZ4:
      return orc::CompressionKind_LZ4;
    default:
      return orc::CompressionKind_NONE;
  }
}

}  // namespace

// An open stripe is held in memory and does not yet count in the file's size. So stripes are kept small
// compared with both the write buffer and the target file size.
OrcFormat::OrcFormat(const Options& options, Reader reader)
    : dialect_(reader == Reader::kAny
                   ? Dialect::From(options)
                   : Dialect{std::string(reader == Reader::kPaimon ? Dialect::kPaimon : Dialect::kIceberg)}),
      shifts_instants_(dialect_.writer == Dialect::kPaimon && options.Flag(option::kShiftedOrcInstants)),
      codec_(Codec::From(options, &option::kOrcCompression, "zstd", "none snappy gzip zstd lz4")),
      suffix_((options.Flag(option::kSuffixHasCompression) ? codec_.suffix() : "") + ".orc"),
      block_size_(options.Has(option::kBlockSize) ? options.Number(option::kBlockSize) : 64 * option::kMiB),
      stripe_size_(std::min({block_size_, options.Number(option::kWriteBufferSize) / 32,
                             options.Number(option::kTargetFileSize) / 8})) {}

std::int64_t OrcFormat::EncoderMemory(const std::vector<Field>& fields) const {
  return CountColumns(fields) * (20 * CompressionBlockFor(fields) + (64 << 10));
}

std::unique_ptr<FileWriter> OrcFormat::NewWriter(StagedOutput& output,
                                                 const std::vector<Field>& fields) const {
  orc::WriterOptions options;
  options.setCompression(ToOrcCodec(codec_.type))
      .setStripeSize(stripe_size_)
      .setDictionaryKeySizeThreshold(0.8);
  // With the default strategy, which favours speed, ORC's LZ4 does not compress at all.
  if (codec_.type == arrow::Compression::LZ4)
    options.setCompressionStrategy(orc::CompressionStrategy_COMPRESSION);
  const std::int64_t block = CompressionBlockFor(fields);
  options.setOutputBufferCapacity(block).setCompressionBlockSize(block).setMemoryBlockSize(block);
  return std::make_unique<OrcWriter>(output, OrcSpelling(dialect_, fields, shifts_instants_), dialect_,
                                     options);
}

}  // namespace lochan
