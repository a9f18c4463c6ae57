#include "cli/support/text.h"

#include <bit>
#include <cstdlib>
#include <optional>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"

namespace ortolan::cli {
namespace {

std::string ThreeDigits(double value, const char* unit) {
  const int decimals = value < 9.995 ? 2 : value < 99.95 ? 1 : 0;
  return absl::StrFormat("%.*f %s", decimals, value, unit);
}

bool IsContinuation(char byte) { return (byte & 0xC0) == 0x80; }

struct Character {
  char32_t code;
  size_t length;
};

// Nothing if the text does not start with valid UTF-8.
std::optional<Character> FirstCharacter(std::string_view text) {
  const auto first = static_cast<uint8_t>(text[0]);
  if (first < 0x80) return Character{first, 1};

  const size_t length = std::countl_one(first);
  if (length < 2 || length > 4 || length > text.size()) return std::nullopt;
  char32_t code = first & (0x7F >> length);
  for (const char byte : text.substr(1, length - 1)) {
    if (!IsContinuation(byte)) return std::nullopt;
    code = code << 6 | (byte & 0x3F);
  }

  constexpr char32_t kLeastByLength[] = {0, 0, 0x80, 0x800, 0x10000};
  const bool is_surrogate = code >= 0xD800 && code < 0xE000;
  if (code < kLeastByLength[length] || code > 0x10FFFF || is_surrogate) return std::nullopt;
  return Character{code, length};
}

// Beyond ASCII's first 32: more commands to a terminal, line breaks, and changes of direction.
bool IsHighControl(char32_t code) {
  return (code >= 0x7F && code < 0xA0) || (code >= 0x2028 && code <= 0x202E) ||
         (code >= 0x2066 && code <= 0x2069);
}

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

std::string Printable(std::string_view text) {
  std::string printable;
  while (!text.empty()) {
    const std::optional<Character> character = FirstCharacter(text);
    const size_t length = character ? character->length : 1;
    if (!character || character->code < 0x20) {
      absl::StrAppendFormat(&printable, "\\x%02x", static_cast<uint8_t>(text[0]));
    } else if (IsHighControl(character->code)) {
      absl::StrAppendFormat(&printable, "\\u%04x", static_cast<uint32_t>(character->code));
    } else {
      printable += text.substr(0, length);
    }
    text.remove_prefix(length);
  }
  return printable;
}

std::string Quote(std::string_view text) {
  const std::string plain =
      absl::StrReplaceAll(text, {{"\\", "\\\\"}, {"\"", "\\\""}, {"\n", "\\n"}, {"\t", "\\t"}});
  return absl::StrCat("\"", Printable(plain), "\"");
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
  while (!text.empty()) {
    const std::optional<Character> character = FirstCharacter(text);
    if (!character) return false;
    text.remove_prefix(character->length);
  }
  return true;
}

}  // namespace ortolan::cli
