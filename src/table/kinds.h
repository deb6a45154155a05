#pragma once

#include <span>

#include "table/kind.h"

namespace lochan {

std::span<const TableKind* const> AllKinds();

/// The kind of a table that has no metadata of its own, and that USING chooses by naming a file format.
const TableKind& KindOfPlainFiles();

/// The kind that USING or a table function names. Null for any other word, such as a file format.
const TableKind* FindKind(std::string_view name);

/// The kind that the option `type` names. As in Paimon, a table without a known type is a Paimon table.
const TableKind& KindOf(const Options& options);

/// The kind of the table at a path that a user gave. If none is found there, it is the one that best says
/// why.
const TableKind& KindAt(Storage& storage, std::string_view path);

/// The definition of a table that is known only by its place.
TableDefinition TableAt(const TableKind& kind, TableName name, std::string location);

}  // namespace lochan
