#pragma once

#include <string>
#include <string_view>

namespace lochan {

/// A new, unique owner name, `host:pid:random`, that fits the 36 characters Paimon allows. The last part
/// starts with a digest of PidNamespaceId().
std::string NewLeaseOwner();

/// Whether the owner was a process on this machine, and has ended.
bool HasLeaseOwnerEnded(std::string_view owner);

/// Describes the owner for a message. Java Paimon's owners are UUIDs, and its older releases store no owner.
std::string DescribeLeaseOwner(std::string_view owner);

}  // namespace lochan
