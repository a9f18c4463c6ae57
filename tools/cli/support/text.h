// Quantities and names as people read them.

#ifndef ORTOLAN_CLI_SUPPORT_TEXT_H_
#define ORTOLAN_CLI_SUPPORT_TEXT_H_

#include <cstdint>
#include <string>
#include <string_view>

namespace ortolan::cli {

std::string FormatSeconds(double seconds);  // "4.21 ms"
std::string FormatBytes(double bytes);      // "46.8 MB", in powers of 1000
std::string FormatCount(int64_t count);     // "11,689,512"

// "1 row", "2 rows".
std::string Plural(int64_t count, std::string_view noun);

// With control characters and bytes that are not UTF-8 escaped. Whatever a JSON document may hold
// unescaped gets JSON's own form, such as \u009b, so a document stays valid.
std::string Printable(std::string_view text);

// In double quotes, and printable.
std::string Quote(std::string_view text);

// The first line of `text`, cut to `width` bytes with "..." if it is longer.
std::string Abbreviate(std::string_view text, size_t width);

void AppendUtf8(char32_t code, std::string& text);
bool IsUtf8(std::string_view text);

}  // namespace ortolan::cli

#endif  // ORTOLAN_CLI_SUPPORT_TEXT_H_
