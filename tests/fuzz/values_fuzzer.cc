#include <snappy.h>

#include <cstdlib>

#include "base/errors.h"
#include "catalog/hive/hive_types.h"
#include "catalog/sql/server_address.h"
#include "format/snappy_decoder.h"
#include "format/text/cell_values.h"
#include "input/plain_cells.h"
#include "schema/partition_names.h"
#include "schema/value_text.h"
#include "table/iceberg/metadata/transform.h"
#include "table/iceberg/metadata/types.h"
#include "table/paimon/metadata/binary_row.h"

namespace lochan {
namespace {

void Require(bool holds) {
  if (!holds) std::abort();
}

void Attempt(const std::function<void()>& parse) {
  try {
    parse();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): an Error is the right answer to bad input.
  }
}

void CompareQuickParsers(std::string_view text) {
  if (const auto day = ParsePlainDate(text))
    Require(ParseValue({TypeKind::kDate}, text) == Value(std::int64_t{*day}));
  if (const auto time = PlainTimestamp::Parse(text))
    Require(ParseValue({time->is_utc ? TypeKind::kTimestampLtz : TypeKind::kTimestamp, 6}, text) ==
            Value(time->micros));
  if (const auto number = PlainDecimal::Parse(text); number && number->is_exact())
    Require(ParseValue({TypeKind::kDecimal, 38, number->scale}, text) == Value(Int128{number->unscaled()}));
}

void CompareSnappy(std::string_view block) {
  std::size_t size = 0;
  if (!snappy::GetUncompressedLength(block.data(), block.size(), &size) || size > 1 << 20) return;
  std::string ours(size, '\0');
  std::string theirs;
  const bool is_valid = snappy::Uncompress(block.data(), block.size(), &theirs);
  Require(DecodeSnappy(block, ours) == is_valid && (!is_valid || ours == theirs));
}

}  // namespace
}  // namespace lochan

// Any bytes as a value of each type in each encoding, as a name or an address, and as a Snappy block.
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace lochan;
  using enum TypeKind;
  const std::string_view text(data, size);
  for (const DataType& type : {DataType{kBoolean},
                               {kTinyInt},
                               {kBigInt},
                               {kFloat},
                               {kDecimal, 38, 2},
                               {kDecimal, 9, 9},
                               {kVarChar},
                               {kVarBinary},
                               {kDate},
                               {kTime, 3},
                               {kTimestamp, 9},
                               {kTimestampLtz, 6}}) {
    for (const char mark : {'\0', ','}) ParseCell(type, text, {mark});
    Attempt([&] { paimon::DecodeField(text, 0, type); });
    Attempt([&] { iceberg::DecodeValue(type, text); });
  }
  Require(UnescapePathName(EscapePathName(text)) == text);
  UnescapePathName(text);
  Attempt([&] { hive::ParseHiveType(text); });
  Attempt([&] { iceberg::Transform::Parse(text); });
  Attempt([&] { ParseServerAddress(text, {5432}); });
  CompareQuickParsers(text);
  CompareSnappy(text);
  return 0;
}
