#include "table/paimon/write/renumber.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <map>

#include "base/arrow_status.h"
#include "base/tasks/task_window.h"
#include "schema/rows.h"
#include "table/paimon/metadata/binary_row.h"
#include "table/paimon/read/merge_reader.h"

namespace lochan::paimon {
namespace {

struct KeyRange {
  std::vector<Value> min;
  std::vector<Value> max;
  std::int64_t max_sequence;

  KeyRange(const Entry& file, const Layout& layout)
      : min(DecodeRow(file.min_key, layout.key_fields)),
        max(DecodeRow(file.max_key, layout.key_fields)),
        max_sequence(file.max_sequence) {}

  bool Overlaps(const KeyRange& other) const {
    return CompareRows(min, other.max) <= 0 && CompareRows(other.min, max) <= 0;
  }
};

// Writes a copy of `file` with `shift` added to each sequence number.
std::vector<Entry> Shifted(const PaimonTable& table, const Entry& file, std::int64_t shift,
                           DataFiles& output) {
  std::vector<Field> fields = table.schema().fields;
  const int numbers_at = static_cast<int>(fields.size());
  fields.insert(fields.end(), {SequenceNumberField(), RowKindField()});
  const DataFile located{
      &file, &table.history().Schema(file.schema_id).schema, {table.layout().PathOf(file), file.size}};
  const std::unique_ptr<RowSource> rows =
      ReadInTurn(table.storage(), {located}, std::make_shared<const Projection>(fields));
  RunWriter writer(table, output, file.bucket);
  while (const std::shared_ptr<arrow::RecordBatch> batch = rows->Next()) {
    const auto* old = batch->column_data(numbers_at)->GetValues<std::int64_t>(1);
    std::vector<std::int64_t> numbers(old, old + batch->num_rows());
    for (std::int64_t& number : numbers) number += shift;
    writer.Add(Unwrap(
        batch->SetColumn(numbers_at, batch->schema()->field(numbers_at), ArrayOfLongs(std::move(numbers)))));
  }
  std::vector<Entry> copies = writer.Finish();
  for (Entry& copy : copies) copy.total_buckets = file.total_buckets;
  return copies;
}

}  // namespace

bool Renumber(const PaimonTable& table, const Entries& live, std::vector<Entry>& files, DataFiles& output) {
  std::map<Bucket, std::vector<KeyRange>> earlier;
  for (const Entry& file : files) earlier[file.bucket];
  for (const Entry* file : live) {
    if (const auto found = earlier.find(file->bucket); found != earlier.end())
      found->second.emplace_back(*file, table.layout());
  }

  // Find how far each file's numbers must rise to pass those of all the earlier files that it overlaps.
  std::vector<std::int64_t> shifts;
  for (const Entry& file : files) {
    KeyRange own(file, table.layout());
    std::int64_t& shift = shifts.emplace_back(0);
    for (const KeyRange& other : earlier[file.bucket]) {
      if (other.max_sequence >= file.min_sequence + shift && own.Overlaps(other))
        shift = other.max_sequence + 1 - file.min_sequence;
    }
    own.max_sequence += shift;
    earlier[file.bucket].push_back(std::move(own));
  }
  if (std::ranges::all_of(shifts, [](std::int64_t shift) { return shift == 0; })) return false;

  std::vector<std::vector<Entry>> written(files.size());
  ForEach(table.context(), CoreCount(), files.size(), [&](std::size_t i) {
    written[i] = shifts[i] == 0 ? std::vector{files[i]} : Shifted(table, files[i], shifts[i], output);
  });
  files.clear();
  for (std::vector<Entry>& some : written) std::ranges::move(some, std::back_inserter(files));
  return true;
}

}  // namespace lochan::paimon
