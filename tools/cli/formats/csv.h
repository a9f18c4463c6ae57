// Tables of text as programs and spreadsheets save them. Where a file could be read in two ways,
// reading fails and names the option that settles it.

#ifndef ORTOLAN_CLI_FORMATS_CSV_H_
#define ORTOLAN_CLI_FORMATS_CSV_H_

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cli/data/array.h"

namespace ortolan::cli {

// What the user has said about a file. The rest is worked out from its contents.
struct CsvDialect {
  std::optional<bool> has_header;
  std::optional<char> decimal_mark;
};

class CsvTable {
 public:
  struct Row {
    size_t line;
    std::vector<std::string> cells;
  };

  // `known_names` are those that would show the first row to be a header.
  CsvTable(std::string_view text, const CsvDialect& dialect,
           const std::vector<std::string>& known_names);

  // The column of that name in the header. Case counts only where two columns differ by it alone.
  std::optional<size_t> FindColumn(std::string_view name) const;

  // What was left out on the way, such as a title or a column of row numbers.
  const std::vector<std::string>& remarks() const { return remarks_; }

  // Returns [rows, columns] values: of the columns with these names, or of all if there are none.
  Array Columns(const std::vector<std::string>& names, ElementType type) const;

 private:
  size_t width() const { return rows_[0].cells.size(); }

  void DropTitle();
  void DropEmptyColumns();
  void TakeHeader(std::optional<bool> has_header, const std::vector<std::string>& known_names);
  void FindDecimalMark(char delimiter);
  std::string PlainNumber(const std::string& cell) const;

  std::vector<Row> rows_;
  std::vector<std::string> header_;
  std::vector<std::string> remarks_;

  // Unset while the file has not settled the matter.
  std::optional<char> decimal_mark_;

  // With nothing but text in a table, its first row looks like any other.
  bool header_is_in_doubt_ = false;
};

}  // namespace ortolan::cli

#endif  // ORTOLAN_CLI_FORMATS_CSV_H_
