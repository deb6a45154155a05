#include <arrow/api.h>

#include "base/errors.h"
#include "base/text.h"
#include "format/text/json_values.h"
#include "format/text/line_format.h"
#include "format/text/record_source.h"
#include "options/option_list.h"

namespace lochan {
namespace {

// The path of a key in `node`, at any depth, that has a non-null value but no field in `fields`. Empty if
// there is none. `fields` are the children of a type of `kind`.
std::string FindUndeclaredKey(const JsonNode& node, const std::vector<Field>& fields, TypeKind kind) {
  for (const JsonNode& child : node.children) {
    if (child.kind == JsonNode::Kind::kNull || fields.empty()) continue;
    const int field =
        kind == TypeKind::kRow ? FindField(fields, child.key) : static_cast<int>(fields.size()) - 1;
    if (field < 0) return std::string(child.key);
    const DataType& type = fields[field].type;
    if (const std::string inner = FindUndeclaredKey(child, type.children, type.kind); !inner.empty())
      return kind == TypeKind::kRow ? Format("{}.{}", child.key, inner) : inner;
  }
  return "";
}

class JsonSource final : public RecordSource {
 public:
  JsonSource(const InputFile& file, std::shared_ptr<const ReadRequest> wanted, std::string line_delimiter,
             const TextEncoding& encoding, Leniency leniency, Conventions conventions)
      : RecordSource(std::move(wanted), file.path(), leniency, "'json.ignore-parse-errors' = 'true'"),
        records_({file, encoding}, std::move(line_delimiter)),
        conventions_(conventions) {}

 private:
  bool ReadRecord() override {
    if (!records_.Next()) return false;
    const JsonNode& record = records_.record();
    if (!records_.problem().empty()) {
      Malformed(records_.line(), -1, records_.problem());
      return true;
    }
    if (request().on_undeclared) {
      for (const JsonNode& member : record.children) {
        if (const std::string key = UndeclaredIn(member); !key.empty()) request().on_undeclared(key);
      }
    }
    const auto is_present = [&](const Field& field) { return record.Find(field.name) != nullptr; };
    if (!record.children.empty() && std::ranges::none_of(request().fields, is_present)) {
      Malformed(
          records_.line(), -1,
          Format("it has none of the table's columns, but keys such as {}", Excerpt(record.children[0].key)));
      return true;
    }
    for (std::size_t i = 0; i < request().projection.size(); ++i) {
      const Field& field = request().fields[request().projection[i]];
      const std::string problem =
          TryAppendJson(record.Find(field.name), field.type, conventions_, builder(i));
      if (!problem.empty()) Malformed(records_.line(), request().projection[i], problem);
    }
    EndRow(records_.size());
    return true;
  }

  std::string UndeclaredIn(const JsonNode& member) const {
    const int field = FindField(request().fields, member.key);
    if (field < 0) return member.kind == JsonNode::Kind::kNull ? "" : std::string(member.key);
    const DataType& type = request().fields[field].type;
    const std::string inner = FindUndeclaredKey(member, type.children, type.kind);
    return inner.empty() ? "" : Format("{}.{}", member.key, inner);
  }

  JsonRecords records_;
  Conventions conventions_;
};

bool HasNestedKeys(const DataType& type) {
  return (type.kind == TypeKind::kMap && type.children[0].type.is_nested()) ||
         std::ranges::any_of(type.children, HasNestedKeys, &Field::type);
}

class JsonFormat final : public LineFormat {
 public:
  explicit JsonFormat(const Options& options)
      : LineFormat(options, option::kJsonLineDelimiter),
        leniency_(options.Flag(option::kJsonIgnoreErrors) ? Leniency::kNullBadFields : Leniency::kFail),
        conventions_(Conventions::From(options)) {
    conventions_.decimal_mark = '.';
  }

  std::string_view name() const override { return "json"; }

  void CheckFields(const std::vector<Field>& fields) const override {
    for (const Field& field : fields) {
      if (HasNestedKeys(field.type)) {
        Fail(ErrorCode::kUnsupported,
             "Column '{}' has a map with nested keys, which JSON cannot hold. Use parquet or orc.",
             field.name);
      }
    }
  }

  std::unique_ptr<FileReader> OpenReader(InputFile file, std::shared_ptr<const ReadRequest> request,
                                         const BoundsTest& /*may_match*/) const override {
    return ReadWhole(std::move(file), [this, request](const InputFile& whole) {
      return std::make_unique<JsonSource>(whole, request, CustomLineDelimiter(), encoding(), leniency_,
                                          conventions_);
    });
  }

  void AppendRow(const std::vector<Column>& columns, std::int64_t row, std::string& out) const override {
    const std::size_t start = out.size();
    for (const Column& column : columns) {
      out += &column == columns.data() ? '{' : ',';
      AppendJsonString(column.field.name, out);
      out += ':';
      column.text.AppendJson(column.values, row, out);
    }
    out += '}';
    if (out.find(line_delimiter(), start) != std::string::npos) {
      Fail(ErrorCode::kInvalidArgument, "The row {} holds the line delimiter. Change '{}'.",
           Excerpt(out.substr(start)), option::kJsonLineDelimiter.key);
    }
  }

 private:
  Leniency leniency_;
  Conventions conventions_;
};

}  // namespace

std::shared_ptr<const FileFormat> MakeJsonFormat(const Options& options) {
  return std::make_shared<JsonFormat>(options);
}

}  // namespace lochan
