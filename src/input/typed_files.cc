#include "input/typed_files.h"

#include <algorithm>
#include <set>

#include "base/format.h"
#include "base/tasks/task_window.h"
#include "base/text.h"
#include "format/avro/avro_format.h"
#include "format/orc/orc_format.h"
#include "format/parquet/parquet_format.h"
#include "options/memory_shares.h"
#include "schema/widen.h"
#include "storage/path.h"
#include "storage/stores.h"
#include "table/job/job.h"
#include "table/scan/keyed_projection.h"

namespace lochan {
namespace {

constexpr std::string_view kRemedy =
    "Name the files of each type by themselves, or use read_parquet() with union_by_name = true.";

// Skips empty files, as a directory table does. An empty file with a job's mark is kept, so that reading it
// fails: lochan writes no empty file, so it has been truncated.
void SkipEmptyFiles(const std::string& pattern, std::vector<FileInfo>& files, const Context& context) {
  const auto empty = std::ranges::stable_partition(files, [](const FileInfo& file) {
    return file.size > 0 || !FindJobMark(FileNameOf(file.path)).empty();
  });
  if (empty.empty() || empty.size() == files.size()) return;
  context.Warn(
      Format("{} skips files that are empty: {}", pattern,
             JoinSome(std::ranges::to<std::vector>(empty | std::views::transform(&FileInfo::path)), 3)));
  files.erase(empty.begin(), empty.end());
}

std::shared_ptr<const FileFormat> FormatOfType(TypedFormat type) {
  if (type == TypedFormat::kOrc) return std::make_shared<const OrcFormat>(Options());
  if (type == TypedFormat::kAvro) return std::make_shared<const AvroFormat>(Options());
  return std::make_shared<const ParquetFormat>(Options());
}

// The columns of all the files, gathered as their footers come in.
class Footers {
 public:
  Footers(TypedFormat type, const std::shared_ptr<Storage>& storage, const std::vector<FileInfo>& files,
          std::int64_t memory)
      : type_(type), columns_of_(files.size()), memory_(memory) {
    for (const FileInfo& file : files) opened_.emplace_back(storage, file);
  }

  // Reads one footer. Thread-safe for different files. Bytes fetched from a remote store (all of a small
  // file) are kept while memory allows, so that the scan need not fetch them again.
  void Read(std::size_t index) {
    InputFile file = opened_[index];
    ReadListed([&] { file.PreloadTail(); });
    std::int64_t rows = 0;
    std::vector<Field> columns = ReadListed([&] { return ReadColumns(file, rows); });
    for (std::set<std::string> names; const Field& column : columns) {
      if (!names.insert(Lower(column.name)).second)
        Fail(ErrorCode::kUnsupported, "it has two columns that are named '{}', but for case.", column.name);
    }
    const std::string key =
        DataType{.kind = TypeKind::kRow, .children = columns}.ToString() + UnitsOf(columns);
    const std::scoped_lock lock(mutex_);
    columns_of_[index] = &distinct_.try_emplace(key, std::move(columns)).first->second;
    rows_ += rows;
    memory_ -= file.tail_size();
    if (AbilitiesOf(file.path()).is_remote && memory_ >= 0) opened_[index] = std::move(file);
  }

  std::vector<FilesTable::Column> Columns() const {
    std::vector<Field> fields;
    std::map<const std::vector<Field>*, std::size_t> counts;
    for (std::size_t i = 0; i < opened_.size(); ++i) {
      if (counts[columns_of_[i]]++ == 0)
        AddColumnsOfFile(
            fields, *columns_of_[i], opened_[i].path(),
            type_ == TypedFormat::kParquet ? kRemedy : "Name the files of each type by themselves.");
    }
    std::vector<FilesTable::Column> columns;
    for (Field& field : WithUnknownAsText(fields)) columns.push_back({std::move(field)});
    for (const auto& [own, count] : counts) {
      for (const Field& field : *own) columns[FindField(fields, field.name)].files += count;
    }
    return columns;
  }

  std::int64_t rows() const { return rows_; }
  std::vector<InputFile> TakeFiles() { return std::move(opened_); }

 private:
  // Avro has no row count, so that is a guess. It only helps to choose a query's plan.
  std::vector<Field> ReadColumns(const InputFile& file, std::int64_t& rows) const {
    if (type_ == TypedFormat::kParquet) return ParquetFormat::ReadColumns(file, rows);
    constexpr std::int64_t kBytesInRow = 50;
    const std::shared_ptr<const FileFormat> format = FormatOfType(type_);
    rows = format->CountRows(file).value_or(file.size() / kBytesInRow);
    return format->ReadColumns(file).value();
  }

  // A duration's unit is not in its type's name.
  static std::string UnitsOf(const std::vector<Field>& columns) {
    std::string units;
    for (const Field& column : columns)
      units += Format("{} {}", column.type.precision, UnitsOf(column.type.children));
    return units;
  }

  const TypedFormat type_;
  std::vector<InputFile> opened_;
  std::vector<const std::vector<Field>*> columns_of_;
  std::mutex mutex_;
  std::map<std::string, std::vector<Field>> distinct_;
  std::int64_t rows_ = 0;
  std::int64_t memory_;
};

}  // namespace

std::shared_ptr<const FilesTable> OpenTypedFiles(TypedFormat type, const std::string& pattern,
                                                 std::vector<FileInfo> files,
                                                 const std::shared_ptr<Storage>& storage,
                                                 const Options& options, const Context& context) {
  SkipEmptyFiles(pattern, files, context);
  const std::shared_ptr<const FileFormat> format = FormatOfType(type);
  Footers footers(type, storage, files, MemoryShares(options).read_ahead);
  try {
    ForEach(
        context, RequestWidth(files[0].path), files.size(),
        [&](std::size_t i) {
          try {
            footers.Read(i);
          } catch (const std::exception&) {
            throw ReadError(files[i].path, "Replace the file, or leave it out of the pattern.");
          }
        },
        "reading footers");
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kUnsupported || type != TypedFormat::kParquet) throw;
    const std::string_view cause = error.what();
    context.Warn(Format("{}. So DuckDB's reader takes {}.", cause.substr(0, cause.find(". ")), pattern));
    return nullptr;
  }
  std::vector<FilesTable::Column> columns = footers.Columns();
  PathKeys keys = PathKeys::Find(pattern, files, storage, context);
  const auto opened = std::make_shared<const std::vector<InputFile>>(footers.TakeFiles());
  return std::make_shared<FilesTable>(
      pattern, std::move(files), std::move(columns), std::move(keys), footers.rows(),
      [format, opened](std::size_t file, std::shared_ptr<const ReadRequest> request, const BoundsTest& test) {
        return format->OpenReader((*opened)[file], std::move(request), test);
      });
}

}  // namespace lochan
