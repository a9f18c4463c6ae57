// Reading and writing whole files.

#ifndef ORTOLAN_CLI_SUPPORT_FILES_H_
#define ORTOLAN_CLI_SUPPORT_FILES_H_

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace ortolan::cli {

using Path = std::filesystem::path;

// Failures do not name the file, since callers add that to every fault that they find in it.
std::string ReadFile(const Path& path);

// Turns UTF-8, or UTF-16 with a byte-order mark, into UTF-8 with no mark and "\n" between lines.
std::string DecodeText(std::string text);
inline std::string ReadText(const Path& path) { return DecodeText(ReadFile(path)); }

// A name beside `path` under which to write it before `Publish` renames it.
Path DraftOf(const Path& path);
void Publish(const Path& draft, const Path& path);

// Readers see the old file or the whole new one, never a part.
void WriteFileAtomically(const Path& path, std::string_view contents);

// The entries of a folder that are not hidden, with numbers in their names in numeric order.
std::vector<Path> ListFolder(const Path& folder);

// These answer false, and do not throw, for a name that the system refuses.
bool Exists(const Path& path);
bool IsFolder(const Path& path);

// Such as ".png", in lower case.
std::string ExtensionOf(const Path& path);

}  // namespace ortolan::cli

#endif  // ORTOLAN_CLI_SUPPORT_FILES_H_
