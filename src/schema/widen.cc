#include "schema/widen.h"

#include <algorithm>
#include <array>
#include <functional>

#include "base/errors.h"

namespace lochan {
namespace {

using enum TypeKind;

int WholeDigits(const DataType& type) {
  constexpr std::array kOfIntegers = {3, 5, 10, 19};
  return type.is_integer() ? kOfIntegers.at(static_cast<int>(type.kind) - static_cast<int>(kTinyInt))
                           : type.precision - type.scale;
}

bool Widen(DataType& type, const DataType& other);

// Merges `more` into `fields` by name. Returns the first field of `more` whose type is incompatible, or null.
const Field* Merge(std::vector<Field>& fields, const std::vector<Field>& more) {
  for (std::size_t i = 0; i < more.size(); ++i) {
    const bool in_place = i < fields.size() && fields[i].name == more[i].name;
    const int found = in_place ? static_cast<int>(i) : FindField(fields, more[i].name);
    if (found < 0) {
      fields.push_back(more[i]);
    } else if (!Widen(fields[found].type, more[i].type)) {
      return &more[i];
    }
  }
  return nullptr;
}

// Widens `type` to hold the values of `other` too, or returns false. Integers and floats mix to DOUBLE,
// because pandas saves an integer column as floats if a value is missing. A scan refuses any value that the
// conversion would change.
bool Widen(DataType& type, const DataType& other) {
  const auto both = [&](const auto& is) { return std::invoke(is, type) && std::invoke(is, other); };
  if (IsUnknown(type)) type = other;
  if (IsUnknown(other)) return true;
  if (type.kind == other.kind && type.is_nested()) return Merge(type.children, other.children) == nullptr;

  // Earlier versions of lochan wrote durations as plain numbers.
  const auto is_duration = [](const DataType& one) { return one.flavor == DataType::Flavor::kDuration; };
  if (type.kind == other.kind && is_duration(type) != is_duration(other)) {
    if (is_duration(other)) type = other;
  } else if (type.kind == other.kind && type.kind != kDecimal) {
    type.flavor = std::max(type.flavor, other.flavor);
    type.precision = std::max(type.precision, other.precision);
  } else if (both(&DataType::is_integer)) {
    type.kind = std::max(type.kind, other.kind);
  } else if (both([](const DataType& one) { return one.is_integer() || one.is_floating(); })) {
    type = {kDouble};
  } else if (both([](const DataType& one) { return one.is_integer() || one.kind == kDecimal; })) {
    const int scale = std::max(type.scale, other.scale);
    const int digits = std::max(WholeDigits(type), WholeDigits(other)) + scale;
    if (digits > 38) return false;
    type = {kDecimal, digits, scale};
  } else if (both(&DataType::is_text)) {
    type = {kVarChar};
  } else {
    return false;
  }
  return true;
}

}  // namespace

bool IsWidening(const DataType& from, const DataType& to) {
  if (from.ToString() == to.ToString()) return true;
  if (from.is_integer() && to.is_integer()) return from.kind <= to.kind;
  if (to.kind == kFloat) return from.kind == kTinyInt || from.kind == kSmallInt;
  if (to.kind == kDouble) return from.kind == kFloat || (from.is_integer() && from.kind != kBigInt);
  if (to.kind == kDecimal)
    return (from.is_integer() || from.kind == kDecimal) && from.scale <= to.scale &&
           WholeDigits(from) <= WholeDigits(to);
  // Nanoseconds reach only from the year 1677 to 2262.
  if (to.is_timestamp() && to.stored_digits() == 9 && !(from.is_timestamp() && from.stored_digits() == 9))
    return false;
  if (from.kind == kDate) return to.kind == kTimestamp;
  const bool has_length = to.kind == kVarChar || to.kind == kVarBinary || to.is_timestamp();
  return has_length && from.kind == to.kind && from.precision <= to.precision;
}

std::vector<Field> WithUnknownAsText(std::vector<Field> fields) {
  for (Field& field : fields) {
    if (IsUnknown(field.type)) field.type = {kVarChar};
    field.type.children = WithUnknownAsText(std::move(field.type.children));
  }
  return fields;
}

void AddColumnsOfFile(std::vector<Field>& columns, const std::vector<Field>& of_file, std::string_view path,
                      std::string_view remedy) {
  if (const Field* odd = Merge(columns, of_file)) {
    Fail(ErrorCode::kInvalidArgument, "Column '{}' is {} in {}, but {} in the files before it. {}", odd->name,
         WithUnknownAsText({*odd})[0].type.ToString(), path,
         WithUnknownAsText(columns)[FindField(columns, odd->name)].type.ToString(), remedy);
  }
}

}  // namespace lochan
