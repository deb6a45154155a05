#include "format/dialect.h"

#include <arrow/api.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/dictionary.h>
#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>
#include <arrow/util/base64.h>

#include <algorithm>

#include "base/arrow_status.h"
#include "base/encoding/json.h"
#include "base/text.h"
#include "format/leaves.h"
#include "options/option_list.h"

namespace lochan {

using nlohmann::json;

std::string EncodeArrowSchema(const arrow::Schema& schema) {
  return arrow::util::base64_encode(std::string_view(*Unwrap(arrow::ipc::SerializeSchema(schema))));
}

arrow::FieldVector DecodeArrowSchema(const std::string& text) {
  arrow::io::BufferReader bytes(arrow::Buffer::FromString(Unwrap(arrow::util::base64_decode(text))));
  arrow::ipc::DictionaryMemo dictionaries;
  return Unwrap(arrow::ipc::ReadSchema(&bytes, &dictionaries))->fields();
}

Dialect Dialect::From(const Options& options) try {
  Dialect dialect;
  if (!options.Has(option::kDialect)) return dialect;
  const json node = ParseJson(options.Text(option::kDialect));
  for (const auto& [key, value] : node.get_ref<const json::object_t&>()) {
    if (key == "writer") {
      dialect.writer = value;
    } else if (key == "zone") {
      dialect.zone = value;
    } else if (key == "julian") {
      dialect.is_julian = value;
    } else if (key == "keys") {
      dialect.has_keys = value;
    } else if (key == "types") {
      for (const auto& [path, name] : value.get_ref<const json::object_t&>())
        dialect.leaves[Lower(path)].name = name;
    } else if (key == "arrow") {
      dialect.arrow_fields = DecodeArrowSchema(value);
    } else if (key == "spark") {
      dialect.spark_fields = value.get<json::object_t>();
    } else if (key == "notes") {
      dialect.notes = value.get<json::object_t>();
    } else {
      Fail(ErrorCode::kCorrupt, "it has the unknown key {}", Excerpt(key));
    }
  }
  return dialect;
} catch (const std::exception& problem) {
  Fail(ErrorCode::kInvalidArgument,
       "Option '{}' is not as adoption records it: {}. Unset it, and writes will look at the table's files.",
       option::kDialect.key, problem.what());
}

std::string Dialect::ToText() const {
  json node = json::object();
  if (!writer.empty()) node["writer"] = writer;
  if (!zone.empty()) node["zone"] = zone;
  if (is_julian) node["julian"] = true;
  if (has_keys) node["keys"] = true;
  for (const auto& [path, stored] : leaves) {
    if (!stored.name.empty()) node["types"][path] = stored.name;
  }
  if (!arrow_fields.empty()) node["arrow"] = EncodeArrowSchema(arrow::Schema(arrow_fields));
  if (!spark_fields.empty()) node["spark"] = spark_fields;
  if (!notes.empty()) node["notes"] = notes;
  return node.dump();
}

void Dialect::Add(const Dialect& other) {
  if (writer.empty()) writer = other.writer;
  if (zone.empty() && writer == other.writer) zone = other.zone;
  is_julian = is_julian || other.is_julian;
  has_keys = has_keys || other.has_keys;
  for (const auto& [path, stored] : other.leaves) {
    Stored& own = leaves.emplace(path, stored).first->second;
    const bool varies = own.varies || (own.name != stored.name && std::min(own.rank, stored.rank) >= 0);
    if (stored.rank > own.rank) own = stored;
    own.varies = varies;
  }
  for (const std::shared_ptr<arrow::Field>& field : other.arrow_fields) {
    const auto is_namesake = [&](const auto& own) { return EqualsIgnoreCase(own->name(), field->name()); };
    if (std::ranges::none_of(arrow_fields, is_namesake)) arrow_fields.push_back(field);
  }
  for (const auto& [path, field] : other.spark_fields.items()) spark_fields.emplace(path, field);
  for (const auto& [key, note] : other.notes.items()) notes.emplace(key, note);
}

void Dialect::MoveColumn(const std::string& name, const std::optional<std::string>& to) {
  const std::string path = PathOfColumn(name);
  const std::string inside = PathOfChild(path, TypeKind::kRow, 0, "");
  for (auto& [leaf, stored] : std::exchange(leaves, {})) {
    if (leaf != path && !leaf.starts_with(inside)) {
      leaves.emplace(leaf, std::move(stored));
    } else if (to) {
      leaves.emplace(PathOfColumn(*to) + leaf.substr(path.size()), std::move(stored));
    }
  }
  for (std::shared_ptr<arrow::Field>& field : arrow_fields) {
    if (PathOfColumn(field->name()) == path) field = to ? field->WithName(*to) : nullptr;
  }
  std::erase(arrow_fields, nullptr);
  if (spark_fields.contains(path)) {
    nlohmann::json field = spark_fields[path];
    spark_fields.erase(path);
    field["name"] = to.value_or("");
    if (to) spark_fields[PathOfColumn(*to)] = std::move(field);
  }
  // A note that names a column which the files lack would make its readers fail.
  const std::string quoted = nlohmann::json(name).dump();
  for (auto note = notes.begin(); note != notes.end();)
    note = note->dump().contains(quoted) ? notes.erase(note) : ++note;
}

std::string_view Dialect::StoredAs(const std::string& path) const {
  const auto found = leaves.find(path);
  return found != leaves.end() ? std::string_view(found->second.name) : "";
}

bool Dialect::HasUtcClockIn(const Field& column) const {
  return std::ranges::any_of(LeavesOf({column}), [this](const Field& leaf) {
    const std::string_view stored = StoredAs(leaf.name);
    const bool by_spark = writer == kSpark && (stored == "int96" || (stored == "timestamp" && zone == "UTC"));
    return leaf.type.kind == TypeKind::kTimestamp &&
           (by_spark || stored.contains("tz=") || stored == "iso-offset");
  });
}

}  // namespace lochan
