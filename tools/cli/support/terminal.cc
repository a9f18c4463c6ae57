#include "cli/support/terminal.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "cli/support/text.h"

namespace ortolan::cli {
namespace {

constexpr std::string_view kEraseLine = "\r\033[K";
constexpr size_t kProgressWidth = 72;

bool IsTerminal(std::FILE* stream) {
  const char* kind = std::getenv("TERM");
  return isatty(fileno(stream)) != 0 && (kind == nullptr || std::string_view(kind) != "dumb");
}

std::string PaintFor(std::FILE* stream, Colour colour, std::string_view text) {
  const char* refusal = std::getenv("NO_COLOR");
  if (!IsTerminal(stream) || (refusal != nullptr && *refusal != '\0')) return std::string(text);
  return absl::StrCat("\033[", static_cast<int>(colour), "m", text, "\033[0m");
}

void Write(std::FILE* stream, std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), stream);
  std::fflush(stream);
}

// Counts characters, leaving out colour codes and the later bytes of UTF-8 sequences.
size_t VisibleWidth(std::string_view text) {
  size_t width = 0;
  bool in_code = false;
  for (const char byte : text) {
    in_code = in_code || byte == '\033';
    width += !in_code && (byte & 0xC0) != 0x80;
    in_code = in_code && byte != 'm';
  }
  return width;
}

}  // namespace

std::string Paint(Colour colour, std::string_view text) { return PaintFor(stdout, colour, text); }

void PrintLine(std::string_view line) {
  ClearProgress();
  Write(stdout, absl::StrCat(line, "\n"));
}

void PrintNote(std::string_view note) {
  ClearProgress();
  Write(stderr, absl::StrCat(PaintFor(stderr, Colour::kYellow, "note: "), note, "\n"));
}

void PrintError(std::string_view message) {
  ClearProgress();
  Write(stderr, absl::StrCat(PaintFor(stderr, Colour::kRed, "error: "), message, "\n"));
}

void ShowProgress(std::string_view state) {
  if (IsTerminal(stderr)) {
    Write(stderr, absl::StrCat(kEraseLine, Abbreviate(state, kProgressWidth)));
  }
}

void ClearProgress() { ShowProgress(""); }

void Table::AddHeading(std::vector<std::string> cells) {
  for (std::string& cell : cells) cell = Paint(Colour::kBold, cell);
  Add(std::move(cells));
}

void Table::Print(std::string_view indent) const {
  std::vector<size_t> widths(alignment_.size());
  for (const auto& row : rows_) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], VisibleWidth(row[i]));
  }

  for (const auto& row : rows_) {
    std::string line(indent);
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - VisibleWidth(row[i]), ' ');
      absl::StrAppend(&line, alignment_[i] == '>' ? padding + row[i] : row[i] + padding, "  ");
    }
    PrintLine(absl::StripTrailingAsciiWhitespace(line));
  }
}

}  // namespace ortolan::cli
