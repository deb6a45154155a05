#include "table/iceberg/write/metadata_store.h"

#include <algorithm>

#include "base/errors.h"
#include "options/iceberg_options.h"
#include "storage/bulk.h"
#include "storage/not_written.h"
#include "storage/path.h"
#include "storage/stores.h"
#include "table/iceberg/iceberg_table.h"
#include "table/iceberg/metadata/definition.h"
#include "table/iceberg/write/service_store.h"
#include "table/write/write_steps.h"

namespace lochan::iceberg {
namespace {

// The codec goes by the metadata before, so that all who race for one number choose one name.
std::string_view SuffixAfter(const LocatedTable& head) {
  return head.metadata().properties.Text(option::kMetadataCompression) == "gzip" ? ".gz.metadata.json"
                                                                                 : ".metadata.json";
}

// What the head's log of earlier metadata files has under this number; null if it does not reach back so far.
const nlohmann::json* FindInLog(const LocatedTable& head, std::int64_t number) {
  for (const nlohmann::json& entry :
       Optional(*head.metadata().document, "metadata-log") | std::views::reverse) {
    if (NumberOfMetadataFile(entry.value("metadata-file", "")) == number) return &entry;
  }
  return nullptr;
}

[[noreturn]] void FailUntraceable(const IcebergTable& table, const Version& tried) {
  Fail(ErrorCode::kCommitUnknown,
       "So many commits to {} have followed that its metadata file {} cannot be traced.", table.name(),
       tried.id);
}

// What both kinds of store share: the head that they last saw, which is at first the one that the statement
// opened.
class StoreOfTable : public MetadataStore {
 public:
  explicit StoreOfTable(const IcebergTable& table)
      : table_(table), head_(std::shared_ptr<void>(), &table.located()) {}

 protected:
  [[noreturn]] void FailGone() const { throw TableIsGone(table_); }

  void Remember(LocatedTable head) {
    // Early versions have no UUID.
    const std::string& uuid = table_.metadata().uuid;
    if (uuid != "null" && head.metadata().uuid != uuid) FailGone();
    head_ = std::make_shared<const LocatedTable>(std::move(head));
  }

  const IcebergTable& table_;
  std::shared_ptr<const LocatedTable> head_;
};

class PointerStore final : public StoreOfTable {
 public:
  using StoreOfTable::StoreOfTable;

  std::shared_ptr<const LocatedTable> ReadHead() override {
    const std::optional<std::string> file = table_.services().catalog.pointer->Read();
    if (!file) FailGone();
    try {
      if (*file != head_->file()) Remember({*table_.storage(), *file});
    } catch (const Error& error) {
      // The file is deleted once later commits have replaced it.
      if (error.code() != ErrorCode::kNotFound || table_.services().catalog.pointer->Read() == file) throw;
      return ReadHead();
    }
    return head_;
  }

  std::int64_t NumberAfter(const LocatedTable& head) const override {
    return NumberOfMetadataFile(head.file()).value_or(-1) + 1;
  }
  std::string PathAfter(const LocatedTable& head, const std::string& unique) const override {
    return Format("{}/{:05}-{}{}", MetadataDirectoryOf(head), NumberAfter(head), unique, SuffixAfter(head));
  }
  bool writes_first() const override { return true; }
  bool may_land_late() const override { return true; }

  bool Publish(const Version& next) override {
    const Metadata& metadata = next.table->metadata();
    try {
      if (!table_.services().catalog.pointer->Swap(
              next.base_file, next.file,
              {.fields = metadata.schemas.at(metadata.current_schema_id), .options = metadata.properties}))
        return false;
    } catch (const Error& error) {
      // A lost reply can be traced, by reading the pointer.
      if (error.code() != ErrorCode::kCommitUnknown) throw;
      throw Reworded(error, ErrorCode::kIo, error.what());
    }
    head_ = next.table;
    return true;
  }

  bool HasLanded(const Version& tried, const LocatedTable& head) override {
    if (NumberOfMetadataFile(head.file()) == tried.id)
      return FileNameOf(head.file()) == FileNameOf(tried.file);
    if (const nlohmann::json* entry = FindInLog(head, tried.id))
      return FileNameOf(entry->value("metadata-file", "")) == FileNameOf(tried.file);
    if (head.metadata().Find(tried.snapshot_id) == nullptr) FailUntraceable(table_, tried);
    return true;
  }
};

class HadoopStore final : public StoreOfTable {
 public:
  explicit HadoopStore(const IcebergTable& table)
      : StoreOfTable(table), storage_(*table.storage()), directory_(JoinPath(table.location(), "metadata")) {}

  std::shared_ptr<const LocatedTable> ReadHead() override {
    if (head_->file().empty()) return head_;
    // Only the catalog's entry goes when an external table is dropped.
    if (table_.definition().external && !std::exchange(is_entry_checked_, true)) table_.CheckDefinition();
    // Old files are deleted oldest first, so the head is still the head if it is there and has no successor.
    const std::int64_t next = NumberAfter(*head_);
    const bool is_current = !has_lost_ && !storage_.Stat(PathOf(next, ".metadata.json")) &&
                            !storage_.Stat(PathOf(next, ".gz.metadata.json")) && storage_.Stat(head_->file());
    try {
      if (!is_current) Remember(LocateOwned(table_.definition(), table_.services()));
    } catch (const Error& error) {
      if (error.code() == ErrorCode::kNotFound) table_.CheckDefinition();
      throw;
    }
    return head_;
  }

  std::int64_t NumberAfter(const LocatedTable& head) const override {
    return FileNameOf(head.file()).starts_with('v') ? NumberOfMetadataFile(head.file()).value() + 1 : 1;
  }
  std::string PathAfter(const LocatedTable& head, const std::string& /*unique*/) const override {
    if (head.metadata().properties.Has(option::kMetadataPath)) {
      Fail(ErrorCode::kUnsupported,
           "The filesystem catalog finds a table's metadata in its directory, so it cannot take '{}'. Use a "
           "SQL catalog.",
           option::kMetadataPath.key);
    }
    return PathOf(NumberAfter(head), SuffixAfter(head));
  }
  bool writes_first() const override { return false; }
  bool may_land_late() const override { return AbilitiesOf(directory_).is_remote; }

  bool Publish(const Version& next) override {
    has_lost_ = true;
    try {
      CheckWritersCanBeKeptApart(storage_, table_.location());
    } catch (const Error& error) {
      throw Refusal(error);
    }
    try {
      if (!storage_.Create(next.file, next.bytes)) return false;
    } catch (const NotWritten& error) {
      throw Refusal(error);
    }
    if (WithdrawIfNumberExpired(next)) return false;
    has_lost_ = false;
    head_ = next.table;
    Hint(next.id);
    return true;
  }

  bool HasLanded(const Version& tried, const LocatedTable& head) override {
    const std::optional<std::string> stored = storage_.ReadAll(tried.file);
    if (!stored) return IsInHistory(tried, head);
    if (*stored != tried.bytes || WithdrawIfNumberExpired(tried)) return false;
    if (NumberAfter(head) == tried.id + 1) Hint(tried.id);
    return true;
  }

 private:
  std::string PathOf(std::int64_t number, std::string_view suffix) const {
    return Format("{}/v{}{}", directory_, number, suffix);
  }

  void Hint(std::int64_t number) {
    try {
      // Hadoop keeps a checksum beside a local file, and would refuse the new hint for not matching it.
      if (AbilitiesOf(directory_).has_directories)
        storage_.Delete(JoinPath(directory_, ".version-hint.text.crc"));
      storage_.WriteHint(JoinPath(directory_, "version-hint.text"), std::to_string(number));
    } catch (const Error& error) {
      table_.context().Warn(Format("{} Readers do without that hint.", error.what()));
    }
  }

  bool IsInHistory(const Version& tried, const LocatedTable& head) const {
    if (head.metadata().Find(tried.snapshot_id) != nullptr) return true;
    const nlohmann::json* entry = FindInLog(head, tried.id);
    if (entry == nullptr) FailUntraceable(table_, tried);
    return !tried.snapshot_id &&
           Optional(*entry, "timestamp-ms") == tried.table->metadata().document->at("last-updated-ms");
  }

  // A writer that stalled may have found its number free only because the real file of that number has been
  // deleted. Files are deleted oldest first, so that cannot be if the one before is still there.
  bool WithdrawIfNumberExpired(const Version& tried) {
    if (tried.base_file.empty() || storage_.Stat(tried.base_file)) return false;
    std::set<std::int64_t> numbers;
    for (const FileInfo& file : ListAll(storage_, {.prefix = directory_ + "/v"}).files)
      numbers.insert(NumberOfMetadataFile(file.path).value_or(0));
    if (numbers.empty() || *numbers.rbegin() <= tried.id) return false;
    // Had others built on this file, its successor would have been deleted only after it.
    const bool is_stray = !numbers.contains(tried.id + 1) && numbers.contains(tried.id);
    if (!is_stray && IsInHistory(tried, {*table_.storage(), table_.location()})) return false;
    storage_.Delete(tried.file);
    return true;
  }

  Storage& storage_;
  const std::string directory_;
  bool has_lost_ = false;
  bool is_entry_checked_ = false;
};

}  // namespace

std::unique_ptr<MetadataStore> MakeMetadataStore(const IcebergTable& table) {
  if (table.services().catalog.metadata) return MakeServiceStore(table);
  if (table.services().catalog.pointer) return std::make_unique<PointerStore>(table);
  return std::make_unique<HadoopStore>(table);
}

LocatedTable LocateAt(const std::string& file, const TableServices& services) {
  const std::shared_ptr<MetadataService>& service = services.catalog.metadata;
  const std::optional<MetadataService::State> known = service ? service->Recall(file) : std::nullopt;
  return known ? LocatedIn(*known) : LocatedTable(*services.storage, file);
}

LocatedTable LocateOwned(const TableDefinition& table, const TableServices& services) {
  if (services.catalog.metadata) return LocateThrough(*services.catalog.metadata, table);
  Storage& storage = *services.storage;
  const std::shared_ptr<MetadataPointer>& pointer = services.catalog.pointer;
  try {
    return {storage, pointer ? table.metadata_file : table.location};
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kNotFound) throw;
    // A migrated Hadoop table has its first metadata file apart. Later commits may have deleted any other
    // file meanwhile.
    if (!pointer && !table.metadata_file.empty())
      return {storage, JoinPath(table.location, table.metadata_file)};
    const std::optional<std::string> now = pointer ? pointer->Read() : table.location;
    if (!now || now == table.metadata_file) throw;
    return {storage, *now};
  }
}

std::string MetadataDirectoryOf(const LocatedTable& table) {
  const std::string& chosen = table.metadata().metadata_directory;
  return chosen.empty() ? JoinPath(table.root(), "metadata") : NormalizeLocation(chosen);
}

}  // namespace lochan::iceberg
