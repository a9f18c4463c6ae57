// What the tool shows: lines, tables, notes and progress. Colour appears only on a terminal.

#ifndef ORTOLAN_CLI_SUPPORT_TERMINAL_H_
#define ORTOLAN_CLI_SUPPORT_TERMINAL_H_

#include <string>
#include <string_view>
#include <vector>

namespace ortolan::cli {

enum class Colour { kBold = 1, kFaint = 2, kRed = 31, kGreen = 32, kYellow = 33 };

// Colours text that is bound for standard output.
std::string Paint(Colour colour, std::string_view text);

void PrintLine(std::string_view line = "");

// These go to standard error, so that they never mix with results.
void PrintNote(std::string_view note);
void PrintError(std::string_view message);

// Shows a line that the next output replaces. It does nothing unless a person is watching.
void ShowProgress(std::string_view state);
void ClearProgress();

// Rows of cells, printed with their columns lined up.
class Table {
 public:
  // One character for each column: '<' aligns it left and '>' right.
  explicit Table(std::string alignment) : alignment_(std::move(alignment)) {}

  void AddHeading(std::vector<std::string> cells);
  void Add(std::vector<std::string> cells) { rows_.push_back(std::move(cells)); }

  void Print(std::string_view indent = "") const;

 private:
  std::string alignment_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace ortolan::cli

#endif  // ORTOLAN_CLI_SUPPORT_TERMINAL_H_
