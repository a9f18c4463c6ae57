#include "cli/support/text.h"

#include <bit>
#include <cstdlib>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"

namespace ortolan::cli {
namespace {

std::string ThreeDigits(double value, const char* unit) {
  const int decimals = value < 9.995 ? 2 : value < 99.95 ? 1 : 0;
  return absl::StrFormat("%.*f %s", decimals, value, unit);
}

bool IsContinuation(char byte) { return (byte & 0xC0) == 0x80; }

}  // namespace

std::string FormatSeconds(double seconds) {
  if (seconds >= 1) return ThreeDigits(seconds, "s");
  if (seconds >= 1e-3) return ThreeDigits(seconds * 1e3, "ms");
  return ThreeDigits(seconds * 1e6, "us");
}

std::string FormatBytes(double bytes) {
  if (bytes >= 1e9) return ThreeDigits(bytes / 1e9, "GB");
  if (bytes >= 1e6) return ThreeDigits(bytes / 1e6, "MB");
  if (bytes >= 1e3) return ThreeDigits(bytes / 1e3, "kB");
  return absl::StrFormat("%.0f B", bytes);
}

std::string FormatCount(int64_t count) {
  if (count < 1000) return absl::StrCat(count);
  return absl::StrFormat("%s,%03d", FormatCount(count / 1000), count % 1000);
}

std::string Plural(int64_t count, std::string_view noun) {
  return absl::StrCat(FormatCount(count), " ", noun, count == 1 ? "" : "s");
}

std::string Quote(std::string_view text) {
  return absl::StrCat("\"", absl::Utf8SafeCEscape(text), "\"");
}

std::string Abbreviate(std::string_view text, size_t width) {
  size_t length = std::min({text.size(), text.find('\n'), width});
  if (length == text.size()) return std::string(text);

  while (length > 0 && IsContinuation(text[length])) --length;
  return absl::StrCat(text.substr(0, length), "...");
}

void AppendUtf8(char32_t code, std::string& text) {
  constexpr uint8_t kLeadBits[] = {0x00, 0xC0, 0xE0, 0xF0};
  const int continuations = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);

  text += static_cast<char>(kLeadBits[continuations] | code >> (6 * continuations));
  for (int i = continuations - 1; i >= 0; --i) {
    text += static_cast<char>(0x80 | (code >> (6 * i) & 0x3F));
  }
}

bool IsUtf8(std::string_view text) {
  int awaited = 0;
  for (const char byte : text) {
    if (IsContinuation(byte) != (awaited > 0)) return false;
    const int length = std::countl_one(static_cast<uint8_t>(byte));
    if (length > 4) return false;
    awaited = length > 1 ? length - 1 : std::max(awaited - 1, 0);
  }
  return awaited == 0;
}

}  // namespace ortolan::cli
