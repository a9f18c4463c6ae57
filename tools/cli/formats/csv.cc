#include "cli/formats/csv.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "cli/support/failure.h"
#include "cli/support/text.h"

namespace ortolan::cli {
namespace {

using Row = CsvTable::Row;

// The comma comes after the others, since a file that has one of those may use it in its numbers.
constexpr std::string_view kDelimiters = "\t;|, ";

bool IsBlank(const Row& row) { return std::ranges::all_of(row.cells, &std::string::empty); }

// Reads the quoted part of a cell, in which "" stands for one quote.
std::string TakeQuoted(std::string_view& text, size_t& line) {
  const size_t first_line = line;
  std::string cell;
  while (text.starts_with('"')) {
    const size_t end = text.find('"', 1);
    if (end == std::string_view::npos) {
      Fail(Exit::kFile, "line ", first_line, ": a quote never ends");
    }
    cell += text.substr(1, end - 1);
    text.remove_prefix(end + 1);
    if (text.starts_with('"')) cell += '"';
  }
  line += std::ranges::count(cell, '\n');
  return cell;
}

// Reads a cell up to, and not including, the delimiter or line break that ends it.
std::string TakeCell(std::string_view& text, char delimiter, size_t& line) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  const std::string quoted = TakeQuoted(text, line);

  const char ends[] = {delimiter, '\n', '\0'};
  const std::string_view bare = text.substr(0, text.find_first_of(ends));
  text.remove_prefix(bare.size());
  return absl::StrCat(quoted, absl::StripAsciiWhitespace(bare));
}

// Leaves out blank rows.
std::vector<Row> SplitRows(std::string_view text, char delimiter) {
  std::vector<Row> rows;
  for (size_t line = 1; !text.empty(); ++line) {
    Row row{.line = line};
    for (bool more = true; more;) {
      row.cells.push_back(TakeCell(text, delimiter, line));
      more = text.starts_with(delimiter);
      if (!text.empty()) text.remove_prefix(1);
    }

    if (delimiter == ' ') std::erase(row.cells, "");
    if (!IsBlank(row)) rows.push_back(std::move(row));
  }
  return rows;
}

// Whether `text` is digits in groups of three, as in "-12,345,678".
bool IsGrouped(std::string_view text, char separator) {
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  const std::vector<std::string_view> groups = absl::StrSplit(text, separator);
  if (groups.size() < 2 || groups[0].empty() || groups[0].size() > 3 || text[0] == '0') {
    return false;
  }

  for (size_t i = 0; i < groups.size(); ++i) {
    const bool all_digits = std::ranges::all_of(groups[i], absl::ascii_isdigit);
    if (!all_digits || (i > 0 && groups[i].size() != 3)) return false;
  }
  return true;
}

// Spreadsheets write no-break spaces, typographic minus signs, and spaces between thousands.
std::string WithPlainSigns(std::string_view cell) {
  std::string plain =
      absl::StrReplaceAll(cell, {{"\u00A0", " "}, {"\u202F", " "}, {"\u2212", "-"}});
  absl::StripAsciiWhitespace(&plain);
  if (IsGrouped(plain.substr(0, plain.find_first_of(".,")), ' ')) std::erase(plain, ' ');
  return plain;
}

// True whichever of the point and the comma is the decimal mark.
bool LooksNumeric(const std::string& cell) {
  const std::string digits = absl::StrReplaceAll(WithPlainSigns(cell), {{",", ""}, {".", ""}});
  double value = 0;
  return absl::SimpleAtod(digits, &value) || absl::EqualsIgnoreCase(cell, "true") ||
         absl::EqualsIgnoreCase(cell, "false");
}

// A row of these is faulty data, which must not be skipped as if it were a header.
bool MarksMissingNumber(const std::string& cell) {
  constexpr std::string_view kMarks[] = {"na", "n/a", "#n/a", "null", "none", "?", "-"};
  return std::ranges::count(kMarks, absl::AsciiStrToLower(cell)) > 0;
}

bool HasNumber(const Row& row) {
  return std::ranges::any_of(row.cells, LooksNumeric) ||
         std::ranges::all_of(row.cells, MarksMissingNumber);
}

// Judges by the last line, which unlike the first is never a title.
char FindDelimiter(std::string_view text) {
  // Excel's way to name the delimiter.
  if (text.starts_with("sep=") && text.size() > 4) return text[4];

  text = absl::StripTrailingAsciiWhitespace(text);
  const std::string_view last_line = text.substr(text.rfind('\n') + 1);
  std::string unquoted;
  bool in_quotes = false;
  for (const char letter : absl::StripLeadingAsciiWhitespace(last_line)) {
    in_quotes = in_quotes != (letter == '"');
    if (!in_quotes) unquoted += letter;
  }

  for (const char delimiter : kDelimiters) {
    if (unquoted.find(delimiter) == std::string::npos) continue;
    const bool splits_prose =
        delimiter == ' ' && !LooksNumeric(unquoted.substr(0, unquoted.find(' ')));
    if (!splits_prose) return delimiter;
  }
  return ',';
}

char OtherMark(char mark) { return mark == '.' ? ',' : '.'; }

// The decimal mark that a cell proves the file to use. "1.5" does; "1.500" could be 1500.
std::optional<char> DecimalMarkShownBy(const std::string& cell) {
  const size_t last = cell.find_last_of(".,");
  if (last == std::string::npos || !LooksNumeric(cell)) return std::nullopt;
  if (!IsGrouped(WithPlainSigns(cell), cell[last])) return cell[last];
  if (cell.find(cell[last]) != last) return OtherMark(cell[last]);
  return std::nullopt;
}

// Whether the cells are 0, 1, 2 and so on, as pandas names columns that have no names.
bool CountsFromZero(const std::vector<std::string>& cells) {
  for (size_t i = 0; i < cells.size(); ++i) {
    if (cells[i] != absl::StrCat(i)) return false;
  }
  return cells.size() > 1;
}

}  // namespace

CsvTable::CsvTable(std::string_view text, const CsvDialect& dialect,
                   const std::vector<std::string>& known_names)
    : decimal_mark_(dialect.decimal_mark) {
  char delimiter = FindDelimiter(text);
  if (delimiter == ',' && decimal_mark_ == ',' && !absl::StrContains(text, '"')) delimiter = ';';

  rows_ = SplitRows(text, delimiter);
  if (text.starts_with("sep=") && !rows_.empty()) rows_.erase(rows_.begin());
  if (rows_.empty()) Fail(Exit::kFile, "it holds no rows");

  DropTitle();
  DropEmptyColumns();
  TakeHeader(dialect.has_header, known_names);
  FindDecimalMark(delimiter);

  const size_t expected = header_.empty() ? width() : header_.size();
  for (const Row& row : rows_) {
    if (row.cells.size() == expected) continue;
    Fail(Exit::kFile, "line ", row.line, " has ", Plural(row.cells.size(), "cell"), ", and the ",
         header_.empty() ? "first row " : "header ", expected);
  }
}

// A spreadsheet saves every column that was ever used, and some programs end each row with a
// delimiter.
void CsvTable::DropEmptyColumns() {
  size_t begin = SIZE_MAX;
  size_t end = 0;
  for (const Row& row : rows_) {
    for (size_t i = 0; i < row.cells.size(); ++i) {
      if (row.cells[i].empty()) continue;
      begin = std::min(begin, i);
      end = std::max(end, i + 1);
    }
  }

  for (Row& row : rows_) {
    if (row.cells.size() > end) row.cells.resize(end);
    row.cells.erase(row.cells.begin(), row.cells.begin() + begin);
  }
}

// Above a table of numbers, a title is a comment, or one cell of text where the rows have several.
void CsvTable::DropTitle() {
  const auto is_title = [&](const Row& row) {
    const auto filled = row.cells.size() - std::ranges::count(row.cells, "");
    const bool is_lone = filled == 1 && !row.cells[0].empty() && rows_.back().cells.size() > 1;
    return &row != &rows_.back() && (row.cells[0].starts_with('#') || (is_lone && !HasNumber(row)));
  };
  if (!HasNumber(rows_.back())) return;

  const auto table = std::ranges::find_if_not(rows_, is_title);
  if (table == rows_.begin()) return;
  remarks_.push_back("skipped " + Plural(table - rows_.begin(), "title line"));
  rows_.erase(rows_.begin(), table);
}

void CsvTable::TakeHeader(std::optional<bool> has_header,
                          const std::vector<std::string>& known_names) {
  const std::vector<std::string>& first = rows_[0].cells;
  const bool has_known_name =
      std::ranges::find_first_of(first, known_names, absl::EqualsIgnoreCase) != first.end();
  const bool heads_row_numbers =
      first[0].empty() &&
      (!HasNumber(rows_[0]) || CountsFromZero({first.begin() + 1, first.end()}));

  if (!has_header && rows_.size() > 1 && CountsFromZero(first)) {
    Fail(Exit::kFile, "line ", rows_[0].line,
         " counts from 0, so it may be data or the numbers of ",
         "the columns; say which with --header yes or --header no");
  }
  if (!has_header && !has_known_name && !HasNumber(rows_.back())) {
    header_is_in_doubt_ = true;
    return;
  }
  if (!has_header.value_or(has_known_name || heads_row_numbers || !HasNumber(rows_[0]))) return;

  if (heads_row_numbers) {
    for (Row& row : rows_) row.cells.erase(row.cells.begin());
    remarks_.emplace_back("skipped the unnamed first column");
  }
  remarks_.push_back("header " + Abbreviate(absl::StrJoin(first, ","), 50));
  header_ = rows_[0].cells;
  rows_.erase(rows_.begin());
  if (rows_.empty()) Fail(Exit::kFile, "it holds a header and no rows");
}

void CsvTable::FindDecimalMark(char delimiter) {
  for (const Row& row : rows_) {
    for (const std::string& cell : row.cells) {
      if (!decimal_mark_) decimal_mark_ = DecimalMarkShownBy(cell);
    }
  }

  // Where the comma is the decimal mark, spreadsheets separate cells with semicolons.
  const auto has_comma = [](const Row& row) {
    return std::ranges::any_of(row.cells, [](const std::string& cell) {
      return absl::StrContains(cell, ',') && LooksNumeric(cell);
    });
  };
  if (!decimal_mark_ && delimiter != ';' && std::ranges::none_of(rows_, has_comma)) {
    decimal_mark_ = '.';
  }
}

// Rewrites a number with a decimal point and without separators of thousands.
std::string CsvTable::PlainNumber(const std::string& cell) const {
  if (cell.empty()) Fail(Exit::kFile, "the cell is empty; write NaN for a missing value");

  std::string text = WithPlainSigns(cell);
  if (text.find_first_of(".,") == std::string::npos || !LooksNumeric(text)) return text;
  if (!decimal_mark_) {
    Fail(Exit::kFile, Quote(cell), " may be a fraction or a number of thousands; say which with ",
         "--decimal comma or --decimal point");
  }

  const char separator = OtherMark(*decimal_mark_);
  if (IsGrouped(text.substr(0, text.find(*decimal_mark_)), separator)) std::erase(text, separator);
  if (absl::StrContains(text, separator)) {
    Fail(Exit::kFile, Quote(cell), " is not a number where the decimal mark is a ",
         separator == ',' ? "point" : "comma");
  }
  std::ranges::replace(text, ',', '.');
  return text;
}

std::optional<size_t> CsvTable::FindColumn(std::string_view name) const {
  const auto is_alike = [&](const std::string& cell) { return absl::EqualsIgnoreCase(cell, name); };
  if (std::ranges::count(header_, name) > 1) {
    Fail(Exit::kFile, "two columns are named ", Quote(name));
  }

  auto column = std::ranges::find(header_, name);
  if (column == header_.end()) column = std::ranges::find_if(header_, is_alike);
  if (column == header_.end()) return std::nullopt;
  return column - header_.begin();
}

Array CsvTable::Columns(const std::vector<std::string>& names, ElementType type) const {
  if (type == kString && header_is_in_doubt_) {
    Fail(Exit::kFile, "line ", rows_[0].line, " may be data or a header; say which with ",
         "--header yes or --header no");
  }

  std::vector<size_t> columns(names.empty() ? width() : names.size());
  for (size_t i = 0; i < columns.size(); ++i) {
    const std::optional<size_t> column = names.empty() ? i : FindColumn(names[i]);
    if (!column) Fail(Exit::kFile, "it has no column ", Quote(names[i]));
    columns[i] = *column;
  }

  Array array(type, {std::ssize(rows_), std::ssize(columns)});
  size_t next = 0;
  for (const Row& row : rows_) {
    for (const size_t column : columns) {
      const std::string& cell = row.cells[column];
      InContext(absl::StrCat("line ", row.line, ", column ", column + 1), [&] {
        if (type == kString && !IsUtf8(cell)) {
          Fail(Exit::kFile, "not UTF-8; save the file as UTF-8");
        }
        array.SetText(next++, type == kString ? cell : PlainNumber(cell));
      });
    }
  }
  return array;
}

}  // namespace ortolan::cli
