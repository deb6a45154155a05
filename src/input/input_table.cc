#include "input/input_table.h"

#include <algorithm>

#include "base/errors.h"
#include "base/text.h"
#include "input/text_files.h"
#include "input/typed_files.h"
#include "storage/path.h"

namespace lochan {
namespace {

enum class InputKind : std::uint8_t { kOther, kCsv, kJson, kParquet, kOrc, kAvro };

InputKind KindOf(std::string_view path) {
  const std::string name = Lower(FileNameOf(path));
  std::vector<std::string_view> parts = Split(name, '.');
  if (parts.size() > 1 && std::ranges::contains(std::array{"parquet", "parq", "pq"}, parts.back()))
    return InputKind::kParquet;
  if (name.ends_with(".orc")) return InputKind::kOrc;
  if (name.ends_with(".avro")) return InputKind::kAvro;
  if (std::ranges::contains(std::array{"gz", "bz2", "zst"}, parts.back())) parts.pop_back();
  if (parts.size() < 2) return InputKind::kOther;
  if (std::ranges::contains(std::array{"csv", "tsv", "tab", "txt"}, parts.back())) return InputKind::kCsv;
  return std::ranges::contains(std::array{"json", "jsonl", "ndjson"}, parts.back()) ? InputKind::kJson
                                                                                    : InputKind::kOther;
}

// Refuses known formats that a query cannot read, with a remedy. DuckDB would report a missing table, or ask
// for an extension.
void RefuseUnreadable(std::string_view pattern) {
  const std::string name = Lower(FileNameOf(pattern));
  if (!name.contains('.')) return;
  const std::string_view suffix = Split(name, '.').back();
  const bool packed =
      suffix == "deflate" || ((suffix == "snappy" || suffix == "lz4") && !name.contains(".parquet"));
  std::string_view remedy;
  if (suffix == "xlsx" || suffix == "xls") remedy = "Save it as CSV.";
  if (packed) remedy = "Unpack it, or compress it with gzip, bzip2 or zstd.";
  if (!remedy.empty())
    Fail(ErrorCode::kUnsupported, "A query cannot read {}, a .{} file. {}", Excerpt(pattern), suffix, remedy);
}

}  // namespace

bool NamesParquetFiles(std::string_view pattern) { return KindOf(pattern) == InputKind::kParquet; }

std::shared_ptr<const Table> OpenInputTable(
    const std::string& pattern, const std::function<std::vector<FileInfo>(const std::string&)>& find_files,
    const std::shared_ptr<Storage>& storage, const Options& options, const InputHints& hints,
    const Context& context) {
  const InputKind kind = KindOf(pattern);
  if (pattern.ends_with('/'))
    Fail(ErrorCode::kInvalidArgument, "{} is a directory. Add a pattern such as *.parquet, or name a table.",
         Excerpt(pattern));
  RefuseUnreadable(pattern);
  if (kind == InputKind::kOther) return nullptr;
  std::vector<FileInfo> files = find_files(NormalizeLocation(pattern));
  if (files.empty() && (kind == InputKind::kOrc || kind == InputKind::kAvro))
    Fail(ErrorCode::kNotFound, "No file matches {}. Check the path.", Excerpt(pattern));
  if (files.empty()) return nullptr;
  if (kind == InputKind::kCsv || kind == InputKind::kJson)
    return OpenTextFiles(pattern, kind == InputKind::kJson, std::move(files), storage, options, hints,
                         context);
  const TypedFormat other = kind == InputKind::kOrc ? TypedFormat::kOrc : TypedFormat::kAvro;
  return OpenTypedFiles(kind == InputKind::kParquet ? TypedFormat::kParquet : other, pattern,
                        std::move(files), storage, options, context);
}

}  // namespace lochan
