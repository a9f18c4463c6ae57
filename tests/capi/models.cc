// Apart from the fixture, because the engine and the C++ wrapper use some of the same names.

#include "support/harness.h"

namespace capi_test {

std::string Serialize(const std::string& text) {
  return ortolan::test::Serialize(text, {.opset = 21});
}

}  // namespace capi_test
