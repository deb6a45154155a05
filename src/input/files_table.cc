#include "input/files_table.h"

#include <algorithm>

#include "base/text.h"
#include "table/scan/keyed_projection.h"

namespace lochan {

class FilesTable::FilesPlan final : public ScanPlan {
 public:
  FilesPlan(const FilesTable& table, const ScanFilter& filter) : table_(table), filter_(filter.filter) {
    const std::vector<int> key_columns = table.definition_.schema.PartitionColumns();
    for (std::size_t i = 0; i < table.files_.size(); ++i) {
      const Partition keys(table.keys_[i].begin(), table.keys_[i].end() - 1);
      const auto bounds = [&](int column) {
        const std::size_t level = std::ranges::find(key_columns, column) - key_columns.begin();
        return level < keys.size() ? Bounds::Exactly(keys[level]) : Bounds();
      };
      if (filter_.MayMatch(bounds) && (!filter.may_contain || filter.may_contain(keys))) files_.push_back(i);
    }
  }

  std::size_t file_count() const override { return files_.size(); }
  const FileInfo& file(std::size_t index) const override { return table_.files_[files_[index]]; }
  std::optional<std::size_t> partition_count() const override { return std::nullopt; }
  std::optional<std::int64_t> estimated_rows() const override {
    return static_cast<std::int64_t>(Int128{table_.rows_} * files_.size() / table_.files_.size());
  }

  Opener Project(std::vector<int> columns) const override {
    std::vector<Field> fields = table_.definition_.schema.fields;
    std::vector<int> key_columns = table_.definition_.schema.PartitionColumns();
    key_columns.push_back(static_cast<int>(fields.size()));
    fields.push_back({"filename"});
    const KeyedProjection projection(fields, key_columns, columns, filter_);
    return [this, projection,
            request = std::make_shared<const ReadRequest>(projection.Request())](std::size_t index) {
      return projection.Read(table_.keys_[files_[index]], [&](const BoundsTest& test) {
        return table_.open_(files_[index], request, test);
      });
    };
  }

 private:
  const FilesTable& table_;
  Filter filter_;
  std::vector<std::size_t> files_;
};

FilesTable::FilesTable(const std::string& pattern, std::vector<FileInfo> files, std::vector<Column> columns,
                       PathKeys keys, std::int64_t rows, Open open)
    : definition_{.name = {.table = pattern}}, files_(std::move(files)), rows_(rows), open_(std::move(open)) {
  for (std::size_t level = keys.fields.size(); level-- > 0;) {
    const auto own = std::ranges::find_if(columns, [&](const Column& column) {
      return EqualsIgnoreCase(column.field.name, keys.fields[level].name);
    });
    if (own == columns.end()) continue;
    if (own->files == files_.size()) {
      keys.Remove(level);
    } else {
      columns.erase(own);
    }
  }
  for (const Field& key : keys.fields) {
    definition_.schema.partition_keys.push_back(key.name);
    columns.push_back({key});
  }
  for (Column& column : columns) {
    definition_.schema.fields.push_back(std::move(column.field));
    facts_.push_back(std::move(column.text));
  }
  keys_ = std::move(keys.values);
  keys_.resize(files_.size());
  for (std::size_t i = 0; i < files_.size(); ++i) keys_[i].emplace_back(files_[i].path);
}

std::unique_ptr<ScanPlan> FilesTable::Plan(const ScanFilter& filter) const {
  return std::make_unique<FilesPlan>(*this, filter);
}

}  // namespace lochan
