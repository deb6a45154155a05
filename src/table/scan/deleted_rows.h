#pragma once

#include <arrow/type_fwd.h>
#include <roaring/roaring64map.hh>

#include <string_view>
#include <vector>

namespace lochan {

/// Rows of a data file, counted from 0.
using Positions = roaring::Roaring64Map;

/// Reads a Puffin file's `deletion-vector-v1` blob. Throws kCorrupt unless its length, magic and checksum are
/// right.
Positions ParseDeletionVector(std::string_view blob);

std::string EncodeDeletionVector(Positions positions);
/// Paimon's form for positions of 32 bits.
std::string EncodeNarrowVector(const Positions& positions);
/// Reads the vector at the start of `bytes`, from a Paimon index file: that form, or one of 32 bits.
Positions ParsePaimonVector(std::string_view bytes);

/// The union of two Roaring bitmaps of 32 bits, all in the portable form.
std::string UniteBitmaps(std::string_view a, std::string_view b);

/// Clears the flags of deleted rows. `live` is for the rows from `first` on.
void MarkDeleted(const Positions& deleted, std::uint64_t first, std::vector<bool>& live);

std::shared_ptr<arrow::RecordBatch> KeepLive(const std::shared_ptr<arrow::RecordBatch>& rows,
                                             const std::vector<bool>& live);

}  // namespace lochan
