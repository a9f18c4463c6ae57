// Values and types as text for people, and as JSON for programs.

#ifndef ORTOLAN_CLI_DATA_SUMMARY_H_
#define ORTOLAN_CLI_DATA_SUMMARY_H_

#include <string>
#include <vector>

#include "cli/data/array.h"
#include "cli/support/json.h"

namespace ortolan::cli {

// "float32[batch,3,224,224]", "sequence<map<string,float32[]>>".
std::string FormatType(const Type& type);

// The first few elements, then their range and mean if there are more.
std::string Summarize(const Datum& datum);

// A tensor as nested lists, a sequence as a list, and a map as an object.
Json ToJson(const Datum& datum);

struct Choice {
  size_t index;
  double score;
};

// The `count` highest scores of each row along the last axis that is longer than 1, best first.
std::vector<std::vector<Choice>> TopChoices(const Array& scores, size_t count, bool softmax);

// The length of those rows, or 0 if the value is not a tensor of scores.
size_t CountClasses(const Datum& datum);

}  // namespace ortolan::cli

#endif  // ORTOLAN_CLI_DATA_SUMMARY_H_
