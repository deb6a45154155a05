#include "server/iceberg/metadata_files.h"

#include "base/format.h"
#include "base/random.h"
#include "base/text.h"
#include "format/decompress.h"
#include "options/iceberg_options.h"
#include "table/iceberg/metadata/locate.h"
#include "table/iceberg/metadata/updates.h"

namespace lochan::iceberg_server {
namespace {

constexpr std::int64_t kMostMetadataBytes = std::int64_t{128} << 20;
// The length of the column in Iceberg's JDBC catalog.
constexpr std::size_t kLongestFileName = 1000;

// A Hadoop table's `v1.metadata.json` can be written anew. A name with a UUID is used only once.
bool HasUniqueName(std::string_view file) {
  return FileNameOf(file).size() > std::string_view("00000000-0000-0000-0000-000000000000").size();
}

}  // namespace

std::string PropertyIn(const json& document, std::string_view key) {
  const json& value = iceberg::Optional(iceberg::Optional(document, "properties"), key);
  return value.is_string() ? value.get<std::string>() : "";
}

std::string MetadataDirectoryIn(const json& document) {
  const std::string chosen = PropertyIn(document, option::kMetadataPath.key);
  std::string directory = chosen.empty() ? document.at("location").get<std::string>() : chosen;
  while (directory.ends_with('/')) directory.pop_back();
  return chosen.empty() ? directory + "/metadata" : directory;
}

// No message quotes the file, which a client may have named in order to see it.
StoredMetadata ReadMetadataFile(const Call& call, const std::string& file, Type type) {
  const std::string path = call.shared.boundary.Allowed(file);
  const std::string noun = Lower(NounOf(type));
  const auto fail = [&](std::string_view why) {
    Fail(ErrorCode::kCorrupt, "{} is not the metadata file of an Iceberg {}: {}. Check the path.", file, noun,
         why);
  };
  if (!path.ends_with(".json") && !path.ends_with(".json.gz")) fail("its name does not end in .json");
  Storage& storage = *call.home.storage();
  const std::optional<FileInfo> found = storage.Stat(path);
  if (found && found->size > kMostMetadataBytes) fail("it is larger than " + FormatBytes(kMostMetadataBytes));
  std::optional<std::string> bytes = found ? storage.ReadAll(path) : std::nullopt;
  if (!bytes) throw Failure(404, "Failed to open input stream for file: " + file, "NotFoundException");

  StoredMetadata stored{file, std::move(*bytes)};
  try {
    if (stored.text.starts_with("\x1F\x8B"))
      stored.text = Decompress(Packing::kGzip, stored.text, kMostMetadataBytes);
    if (stored.text.starts_with("\xEF\xBB\xBF"))
      stored.text.erase(0, 3);  // It could not stand inside a reply.
    stored.document = ParseJson(stored.text);
    stored.document.at("location").get<std::string>();
    stored.document.at("format-version").get<int>();
    stored.document.at(type == Type::kView ? "view-uuid" : "last-column-id");
    if (type == Type::kTable) stored.document = iceberg::Completed(std::move(stored.document));
  } catch (const std::exception&) {
    fail("it is damaged, or holds something else");
  }
  return stored;
}

void Refresh(const Call& call, const TableName& name, Type type, StoredMetadata& known) {
  for (std::string file = call.Require(name, type); file != known.file || !HasUniqueName(file);) {
    try {
      known = ReadMetadataFile(call, file, type);
      return;
    } catch (const Failure& failure) {
      // The file may be deleted once later commits have replaced it.
      std::string now = call.Require(name, type);
      if (failure.status != 404 || now == file) throw;
      file = std::move(now);
    }
  }
}

void RefreshToLoad(const Call& call, const TableName& name, Type type, StoredMetadata& known) {
  const std::string before = known.file;
  Refresh(call, name, type, known);
  if (known.file != before || call.home.storage()->Stat(call.shared.boundary.Allowed(before))) return;
  known = {};
  Refresh(call, name, type, known);
}

StoredMetadata WriteMetadataFile(const Call& call, json document, const std::string& before) {
  const bool is_packed = EqualsIgnoreCase(PropertyIn(document, option::kMetadataCompression.key), "gzip");
  const std::string directory = MetadataDirectoryIn(document);
  const std::int64_t number =
      std::min<std::int64_t>(iceberg::NumberOfMetadataFile(before).value_or(-1), INT64_MAX - 1) + 1;
  const std::string name = Format("{:05}-{}{}.metadata.json", number, RandomUuid(), is_packed ? ".gz" : "");
  StoredMetadata stored{JoinPath(directory, name), TextOf(document), std::move(document)};
  if (stored.file.size() > kLongestFileName)
    Fail(ErrorCode::kInvalidArgument,
         "The path of a metadata file has at most {} bytes. Choose a shorter location.", kLongestFileName);
  if (std::ssize(stored.text) > kMostMetadataBytes)
    Fail(ErrorCode::kInvalidArgument, "The metadata would be larger than {}. Expire snapshots first.",
         FormatBytes(kMostMetadataBytes));

  Storage& storage = *call.home.storage();
  const std::string allowed = call.shared.boundary.Allowed(directory);
  if (is_packed) {
    storage.WriteNew(JoinPath(allowed, name), Deflate(Packing::kGzip, stored.text));
  } else {
    storage.WriteNew(JoinPath(allowed, name), stored.text);
  }
  storage.SyncDirectory(allowed);
  return stored;
}

void DeleteMetadataFile(const Call& call, const std::string& file, const std::string& directory) {
  try {
    const std::string path = call.shared.boundary.Allowed(file);
    if (iceberg::IsMetadataFile(path) && IsWithin(path, NormalizeLocation(directory)))
      call.home.storage()->Delete(path);
  } catch (const std::exception& problem) {
    call.home.context().Warn(Format("{} That metadata file stays.", problem.what()));
  }
}

std::string ResultOf(const StoredMetadata& metadata, const json& more) {
  json head = more;
  if (!metadata.file.empty()) head["metadata-location"] = metadata.file;
  std::string text = TextOf(head);
  text.pop_back();
  text.reserve(text.size() + metadata.text.size() + 16);
  text.append(head.empty() ? "" : ",").append("\"metadata\":").append(metadata.text).append("}");
  return text;
}

}  // namespace lochan::iceberg_server
