// What the engine needs of files, beyond the C library's streams.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <system_error>

namespace ortolan::os {

// Maps a file for reading. Beside the system's own errors there are `is_a_directory`,
// `not_supported` for any other file that is not regular, and `file_too_large` for one beyond the
// address space. An empty file is no error, and needs no Unmap.
std::span<const std::byte> MapFile(const std::string& path, std::error_code& error);

// The first 4 KB of a file, or nothing if it cannot be read.
std::string ReadSmallFile(const std::string& path);

// Without links and dots. Empty if the path leads nowhere.
std::string RealPath(const std::string& path);

// Does nothing to a path that leads to anything else.
void RemoveRegularFile(const std::string& path);

}  // namespace ortolan::os
