// Values written as JSON, read as the type that the model declares.

#ifndef ORTOLAN_CLI_FORMATS_JSON_VALUE_H_
#define ORTOLAN_CLI_FORMATS_JSON_VALUE_H_

#include "cli/data/array.h"
#include "cli/support/json.h"

namespace ortolan::cli {

// A tensor is a scalar or nested lists, a sequence a list, a map an object, and an empty optional
// null. This is the inverse of ToJson.
Datum ReadJsonValue(const Json& json, const Type& type);

}  // namespace ortolan::cli

#endif  // ORTOLAN_CLI_FORMATS_JSON_VALUE_H_
