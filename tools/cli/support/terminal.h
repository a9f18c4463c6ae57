// What the tool shows: lines, tables, errors and progress. Colour appears only on a terminal.
// Control characters are shown as escapes, whatever their source; line breaks too, within a table.

#ifndef ORTOLAN_CLI_SUPPORT_TERMINAL_H_
#define ORTOLAN_CLI_SUPPORT_TERMINAL_H_

#include <string>
#include <string_view>
#include <vector>

namespace ortolan::cli {

enum class Colour { kBold = 1, kFaint = 2, kRed = 31, kGreen = 32 };

// Colours text that is bound for standard output.
std::string Paint(Colour colour, std::string_view text);

void PrintLine(std::string_view line = "");

// Goes to standard error, so that it never mixes with results.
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
  void Add(std::vector<std::string> cells);

  void Print(std::string_view indent = "") const;

 private:
  std::string alignment_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace ortolan::cli

#endif  // ORTOLAN_CLI_SUPPORT_TERMINAL_H_
