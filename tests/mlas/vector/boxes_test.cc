#include "mlas/vector/boxes.h"

#include "mlas/harness.h"

namespace ortolan::mlas {
namespace {

MLAS_TEST_SUITE(BoxesTest);

TEST_P(BoxesTest, FindsAnOverlapInEveryPlace) {
  const auto overlaps_any = ActiveKernels().boxes->overlaps_any;
  for (size_t place = 0; place < BoxBlock::kBoxes; ++place) {
    BoxBlock blocks[2] = {};
    blocks[1].bottom[place] = 1;
    blocks[1].right[place] = 2;
    blocks[1].area[place] = 2;

    EXPECT_TRUE(overlaps_any({0, 0, 1, 1, 1}, blocks, 2, 0.49F));
    EXPECT_FALSE(overlaps_any({0, 0, 1, 1, 1}, blocks, 2, 0.5F));
    EXPECT_FALSE(overlaps_any({2, 3, 4, 5, 4}, blocks, 2, 0));
    EXPECT_FALSE(overlaps_any({0, 0, 0, 0, 0}, blocks, 2, 0));
  }
}

}  // namespace
}  // namespace ortolan::mlas
