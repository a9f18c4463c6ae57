// Apart from the fixture, because the engine and the C++ wrapper use some of the same names.

#include "support/harness.h"

namespace capi_test {

std::string Serialize(const std::string& text, const std::vector<std::string>& weights,
                      const std::vector<int64_t>& weight_shape) {
  ortolan::test::ModelSetup setup = {.opset = 21};
  for (const std::string& name : weights) {
    const int seed = static_cast<int>(setup.constants.size());
    setup.constants.emplace_back(
        name, ortolan::test::Random({weight_shape.begin(), weight_shape.end()}, seed));
  }
  return ortolan::test::Serialize(text, setup);
}

}  // namespace capi_test
