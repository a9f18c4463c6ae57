#include "cli/support/terminal.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <random>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "cli/support/text.h"

namespace ortolan::cli {
namespace {

constexpr std::string_view kEraseLine = "\r\033[K";
constexpr size_t kProgressWidth = 72;

bool IsTerminal(std::FILE* stream) {
  const char* kind = std::getenv("TERM");
  return isatty(fileno(stream)) != 0 && (kind == nullptr || std::string_view(kind) != "dumb");
}

// Stands for the start of a colour code until a line is written. Lines are built by joining
// strings, some of them from files, and no file can know this one.
const std::string& ColourMark() {
  static const std::string mark = [] {
    std::random_device random;
    return absl::StrCat("<colour ", random(), " ", random(), ">");
  }();
  return mark;
}

std::string PaintFor(std::FILE* stream, Colour colour, std::string_view text) {
  const char* refusal = std::getenv("NO_COLOR");
  if (!IsTerminal(stream) || (refusal != nullptr && *refusal != '\0')) return std::string(text);
  return absl::StrCat(ColourMark(), static_cast<int>(colour), "m", text, ColourMark(), "0m");
}

// The text as it is written: its only control characters are line breaks and our own colours.
std::string Rendered(std::string_view text) {
  std::string lines;
  for (const std::string_view line : absl::StrSplit(text, '\n')) {
    absl::StrAppend(&lines, Printable(line), "\n");
  }
  lines.pop_back();
  return absl::StrReplaceAll(lines, {{ColourMark(), "\033["}});
}

void Write(std::FILE* stream, std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), stream);
  std::fflush(stream);
}

// Counts characters, leaving out colour codes and the later bytes of UTF-8 sequences.
size_t VisibleWidth(std::string_view text) {
  size_t width = 0;
  bool in_code = false;
  for (const char byte : Rendered(text)) {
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
  Write(stdout, Rendered(line) + "\n");
}

void PrintError(std::string_view message) {
  ClearProgress();
  Write(stderr, Rendered(absl::StrCat(PaintFor(stderr, Colour::kRed, "error: "), message, "\n")));
}

void ShowProgress(std::string_view state) {
  if (IsTerminal(stderr)) {
    Write(stderr, absl::StrCat(kEraseLine, Abbreviate(Printable(state), kProgressWidth)));
  }
}

void ClearProgress() { ShowProgress(""); }

void Table::AddHeading(std::vector<std::string> cells) {
  for (std::string& cell : cells) cell = Paint(Colour::kBold, cell);
  Add(std::move(cells));
}

void Table::Add(std::vector<std::string> cells) {
  for (std::string& cell : cells) cell = Printable(cell);
  rows_.push_back(std::move(cells));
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
