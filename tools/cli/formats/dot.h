// A graph as a drawing, in Graphviz's language.

#ifndef ORTOLAN_CLI_FORMATS_DOT_H_
#define ORTOLAN_CLI_FORMATS_DOT_H_

#include <string>

#include "cli/formats/model_file.h"

namespace ortolan::cli {

// Constants are left out. The bodies of control flow are boxes within the drawing.
std::string ToDot(const FileGraph& graph);

}  // namespace ortolan::cli

#endif  // ORTOLAN_CLI_FORMATS_DOT_H_
