// Turns a table's KeyTerms into a new partition spec and sort order.

#include <algorithm>

#include "base/errors.h"
#include "base/text.h"
#include "schema/find_field.h"
#include "table/iceberg/metadata/definition.h"
#include "table/iceberg/metadata/types.h"

namespace lochan::iceberg {
namespace {

using nlohmann::json;

// The term with its source's id and present name. `role` is "partitioned" or "sorted".
KeyTerm Bound(KeyTerm term, const std::vector<Field>& columns, std::string_view role) {
  const bool is_new = term.source_id < 0;
  const std::vector<Field>* level = &columns;
  for (std::size_t i = 0; is_new && i < term.column.size(); ++i) {
    const Field& field =
        (*level)[RequireField(*level, term.column[i], i == 0 ? "The table" : term.column[i - 1])];
    term.source_id = field.id;
    level = &field.type.children;
  }
  std::optional<Field> path;
  for (const Field& column : columns) {
    if (!path) path = PathTo(column, term.source_id);
  }
  if (!path && !is_new) {
    Fail(ErrorCode::kUnsupported,
         "The table is {} by {}, so that column cannot be dropped. Run ALTER TABLE ... {} first.", role,
         term.ToSql(), role == "sorted" ? "WRITE UNORDERED" : "DROP PARTITION FIELD " + term.ToSql());
  }
  if (is_new && (!path || !Transform::Parse(term.transform).Takes(LeafOf(*path).type))) {
    Fail(ErrorCode::kInvalidArgument,
         "A table cannot be {} by {}, since {}. Choose another column or transform.", role, term.ToSql(),
         path ? "that takes no " + LeafOf(*path).type.ToString()
              : "that is nested, or lies inside an array or a map");
  }
  term.column.clear();
  for (const Field* step = &*path; step != nullptr;
       step = step->type.is_nested() ? step->type.children.data() : nullptr)
    term.column.push_back(step->name);
  return term;
}

bool IsFieldOf(const json& field, const KeyTerm& term) {
  return Optional(field, "source-id") == term.source_id && field.at("transform") == term.transform;
}

class SpecBuilder {
 public:
  SpecBuilder(const json& document, int format_version)
      : document_(document), is_version_1_(format_version == 1), last_id_(document.at("last-partition-id")) {}

  json Build(const std::vector<KeyTerm>& terms) {
    const json current = SpecIn(document_, document_.at("default-spec-id"));
    json fields = json::array();
    for (json field : current) {
      const bool stays = std::ranges::any_of(terms, [&](const KeyTerm& term) { return IsSame(field, term); });
      // Version 1 goes by position, so there a dropped field stays as a void one.
      if (!stays && field.at("transform") != "void" && is_version_1_) {
        field["transform"] = "void";
        field["name"] = Format("{}_{}", field.at("name").get<std::string>(), field.at("field-id").get<int>());
      }
      if (stays || field.at("transform") == "void") fields.push_back(std::move(field));
    }
    for (std::size_t i = 0; i < terms.size(); ++i) {
      const KeyTerm& term = terms[i];
      if (std::ranges::any_of(std::span(terms).first(i),
                              [&](const KeyTerm& other) { return other.IsLike(term); }))
        Fail(ErrorCode::kInvalidArgument, "The table would be partitioned by {} twice. Give it once.",
             term.ToSql());
      if (std::ranges::none_of(fields, [&](const json& field) { return IsSame(field, term); }))
        fields.push_back(NewField(term, fields));
    }
    return fields;
  }

 private:
  static bool IsSame(const json& field, const KeyTerm& term) {
    return IsFieldOf(field, term) && (term.name.empty() || field.at("name") == term.name);
  }

  json NewField(const KeyTerm& term, const json& siblings) {
    json known = json::array();
    for (const json& spec : document_.at("partition-specs"))
      known.insert(known.end(), spec.at("fields").begin(), spec["fields"].end());
    // A field that the table has had before gets its id back.
    for (const json& field : known) {
      if (!is_version_1_ && IsSame(field, term) &&
          !std::ranges::contains(siblings, field.at("name"),
                                 [](const json& other) { return other.at("name"); }))
        return field;
    }
    if (is_version_1_) known = json::array();
    known.insert(known.end(), siblings.begin(), siblings.end());
    const auto is_taken = [&](const std::string& name) {
      return std::ranges::any_of(known, [&](const json& field) { return field.at("name") == name; });
    };

    std::string name = term.name;
    if (name.empty()) {
      const std::string function = term.transform.substr(0, term.transform.find('['));
      name = Join(term.column, ".") + (function == "identity"   ? ""
                                       : function == "truncate" ? "_trunc"
                                                                : "_" + function);
      if (is_taken(name))
        name +=
            Format("_{}", function == term.transform ? last_id_ + 1 : Transform::Parse(term.transform).width);
    }
    if (is_taken(name))
      Fail(ErrorCode::kInvalidArgument,
           "The table has, or has had, a partition field {}. Name this one with AS.", Excerpt(name));
    return {{"source-id", term.source_id},
            {"field-id", ++last_id_},
            {"name", name},
            {"transform", term.transform}};
  }

  const json& document_;
  const bool is_version_1_;
  int last_id_;
};

// Java cannot load a table that breaks the first rule, and the second keeps each file in its partition.
void CheckColumnsFit(const json& spec_fields, const std::vector<Field>& before,
                     const std::vector<Field>& columns) {
  std::map<std::int32_t, TypeKind> old_kinds;
  ForEachField(
      before, [&](const Field& field, const ColumnPath& /*path*/) { old_kinds[field.id] = field.type.kind; });
  ForEachField(columns, [&](const Field& column, const ColumnPath& path) {
    for (const json& field : spec_fields) {
      const bool is_source = Optional(field, "source-id") == column.id;
      const Transform::Kind transform = Transform::Parse(field.at("transform").get<std::string>()).kind;
      if (field.at("name") == Join(path, ".") && (!is_source || transform > Transform::Kind::kIdentity)) {
        Fail(ErrorCode::kInvalidArgument,
             "A column and a partition field, of now or before, would both be named {}. Choose another name.",
             Excerpt(Join(path, ".")));
      }
      const bool was_date = old_kinds.contains(column.id) && old_kinds[column.id] == TypeKind::kDate;
      if (is_source && was_date && column.type.is_timestamp() && transform < Transform::Kind::kYear) {
        Fail(ErrorCode::kUnsupported,
             "The table is, or was, partitioned by the date '{}', so that cannot become a timestamp. Add "
             "another column.",
             column.name);
      }
    }
  });
}

// What tells a table's partition specs, or its sort orders, apart.
struct NumberedList {
  const char* list;
  const char* id;
  const char* current;
  const char* item;
};

// Makes the one with these fields the current one. Unless the table has it, it is added, as `new_id` if that
// is given.
void Choose(const json& document, const NumberedList& keys, const json& fields, std::optional<int> new_id,
            Updates& updates) {
  std::optional<int> id;
  int next = 0;
  for (const json& item : document.at(keys.list)) {
    if (item.at("fields") == fields && (!id || item.at(keys.id) == document.at(keys.current)))
      id = item.at(keys.id);
    next = std::max(next, item.at(keys.id).get<int>() + 1);
  }
  if (!id) {
    id = new_id.value_or(next);
    updates.push_back(
        {{"action", Format("add-{}", keys.item)}, {keys.item, {{keys.id, *id}, {"fields", fields}}}});
  }
  if (document.at(keys.current) != *id)
    updates.push_back({{"action", Format("set-default-{}", keys.item)}, {Format("{}-id", keys.item), *id}});
}

}  // namespace

void AddLayoutUpdates(const json& document, int format_version, const TableSchema& wanted, Updates& updates) {
  std::vector<KeyTerm> terms;
  for (const KeyTerm& term : wanted.partition_terms)
    terms.push_back(Bound(term, wanted.fields, "partitioned"));
  const json spec = SpecBuilder(document, format_version).Build(terms);
  if (!updates.empty() || spec != SpecIn(document, document.at("default-spec-id"))) {
    const json old_schema = SchemaIn(document, document.at("current-schema-id"));
    std::map<std::int32_t, Value> defaults;
    const std::vector<Field> before =
        old_schema.is_null() ? std::vector<Field>() : ParseSchema(old_schema, defaults);
    CheckColumnsFit(spec, before, wanted.fields);
    for (const json& other : document.at("partition-specs"))
      CheckColumnsFit(other.at("fields"), before, wanted.fields);
  }
  Choose(document, {"partition-specs", "spec-id", "default-spec-id", "spec"}, spec, std::nullopt, updates);

  json order = json::array();
  for (const KeyTerm& term : wanted.sort_order) {
    order.push_back({{"source-id", Bound(term, wanted.fields, "sorted").source_id},
                     {"transform", term.transform},
                     {"direction", term.is_descending ? "desc" : "asc"},
                     {"null-order", term.has_nulls_first ? "nulls-first" : "nulls-last"}});
  }
  // The id 0 is only for no order.
  const NumberedList orders{"sort-orders", "order-id", "default-sort-order-id", "sort-order"};
  Choose(document, orders, order,
         order.empty()                        ? std::optional(0)
         : document.at("sort-orders").empty() ? std::optional(1)
                                              : std::nullopt,
         updates);
}

}  // namespace lochan::iceberg
