#pragma once

#include <string>

/// This process's machine, and the other processes on it.
namespace lochan {

const std::string& HostName();

/// An environment variable. Empty if it is not set.
std::string Environment(const char* name);

/// A small local file, such as one with credentials. Throws, naming `what` it was to hold.
std::string ReadLocalFile(const std::string& path, std::string_view what);

/// The account that this process runs as.
std::string UserName();

/// Identifies this host, boot and PID namespace. Process ids are comparable only between processes with the
/// same value. Empty if it cannot be determined.
const std::string& PidNamespaceId();

/// Whether the process with that id, in this PidNamespaceId(), is known to have ended.
bool HasProcessEnded(int process);

/// Gives freed memory back to the system. The allocator keeps freed memory for the thread that used it, so a
/// memory-hungry job that moves between threads would otherwise leave a reserve with each thread.
void ReturnFreedMemory();

/// From now on the whole process gives each large block back as soon as it is freed. That costs time, and
/// saves some hundred MiB that the allocator would keep in reserve.
void ReleaseLargeBlocksEagerly();

}  // namespace lochan
