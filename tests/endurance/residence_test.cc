// What a session that lives for long depends on, and holds on to.

#include <unistd.h>

#include <fstream>
#include <random>

#include "endurance/models.h"

namespace capi_test {
namespace {

int64_t ResidentBytes() {
  int64_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * sysconf(_SC_PAGESIZE);
}

TEST_F(Own, ResidentMemoryIsFlatOverAHundredThousandRunsAtRandomShapes) {
  constexpr int kMostRows = 100;
  const Session sessions[] = {Load(kNetwork), Load(kProgram)};
  std::vector<Floats> inputs;
  for (int rows = 1; rows <= kMostRows; ++rows) inputs.push_back(Wave(rows));

  std::minstd_rand random(1);
  const auto run = [&](int count) {
    while (count-- > 0) Apply(sessions[count % 2], inputs[random() % kMostRows]);
  };
  run(5000);
  const int64_t before = ResidentBytes();
  run(100000);

  // Losing the smallest block, of 32 bytes, in one run of ten would take more than this.
  ASSERT_GT(before, 0);
  EXPECT_LT(ResidentBytes() - before, 300 << 10);
}

TEST_F(Own, OverwritingOrTruncatingTheFileOfALiveSessionChangesNothing) {
  // Large tensors are read from the mapping. One is packed, one is looked up, one is read by a body
  // that has not run yet, and one is the default of an input.
  const std::string model = Serialize(R"(
  g (float[128] x, float[128,128] usual) => (float[128] y) <float zero = {0}> {
    a = MatMul(x, packed)
    b = MatMul(a, usual)
    row = ArgMax<keepdims = 0>(x)
    c = Gather(table, row)
    total = ReduceSum<keepdims = 0>(x)
    is_high = Greater(total, zero)
    d = If(is_high) <then_branch = t () => (float[128] u) { u = Gather(inner, row) },
                     else_branch = e () => (float[128] v) { v = Neg(x) }>
    y = Sum(b, c, d) })",
                                      {"packed", "table", "inner", "usual"}, {128, 128});
  const std::filesystem::path path = folder() / "model.onnx";
  std::ofstream(path, std::ios::binary) << model;

  const Floats x(128, 1);
  const Floats expected = Apply(Session(runtime, path, options), x);
  const Session session(runtime, path, options);

  std::fstream(path, std::ios::in | std::ios::out) << std::string(model.size(), '\x55');
  EXPECT_EQ(Apply(session, x), expected);
  std::filesystem::resize_file(path, 0);
  EXPECT_EQ(Apply(session, x), expected);
  EXPECT_EQ(ReadFile("/proc/self/maps").find(path), std::string::npos);
}

}  // namespace
}  // namespace capi_test
