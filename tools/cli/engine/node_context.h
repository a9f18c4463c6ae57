// Shows where in a model something went wrong: the nodes around the spot, and the Python that the
// node came from.

#ifndef ORTOLAN_CLI_ENGINE_NODE_CONTEXT_H_
#define ORTOLAN_CLI_ENGINE_NODE_CONTEXT_H_

#include <string>

#include "cli/formats/model_file.h"
#include "cli/support/files.h"

namespace ortolan::cli {

// Several lines, with a cursor on the node at `index`.
std::string ShowNode(const FileGraph& graph, size_t index);

// The same for the node that an engine's error message names. Empty if it names none.
std::string ShowNodeNamedIn(const std::string& message, const Path& model);

}  // namespace ortolan::cli

#endif  // ORTOLAN_CLI_ENGINE_NODE_CONTEXT_H_
