#include "base/memory/heap.h"

#include "base/memory/lasting.h"
#include "support/harness.h"

namespace ortolan::test {
namespace {

constexpr size_t kMegabyte = 1 << 20;

class Heaps : public testing::Test {
 protected:
  void Start(const HeapOptions& options = {}) {
    heap = std::make_shared<Heap>(options);
    heap->EndLoad(options.limit);
  }

  // A run that takes an arena and these results, and drops them.
  void Run(size_t arena, const std::vector<size_t>& results = {}) const {
    {
      const Loan loan(*heap, arena, Use::kArena);
      std::vector<Block> blocks;
      for (const size_t bytes : results) blocks.push_back(heap->Allocate(bytes));
    }
    heap->EndRun(/*shrinks=*/false);
  }

  size_t Idle() const { return heap->statistics().idle; }
  size_t NewBlocks() const { return heap->statistics().new_blocks; }

  std::shared_ptr<Heap> heap;
};

TEST_F(Heaps, ComeToRestOverACycleOfSizes) {
  Start();
  const auto cycle = [&] {
    for (size_t size = 1; size <= 24; ++size) {
      Run(size * kMegabyte, {size * 100'000, 3 * kMegabyte, size * 300'000});
    }
    return NewBlocks();
  };
  for (int warming = 0; warming < 12; ++warming) cycle();
  const size_t before = NewBlocks();
  EXPECT_EQ(cycle(), before);
}

TEST_F(Heaps, SeldomTakeANewBlockForAResultThatGrows) {
  Start();
  Block past;
  for (size_t tokens = 1000; tokens < 2000; ++tokens) past = heap->Allocate(tokens * 3072);
  EXPECT_LE(NewBlocks(), 2 * 9);
  EXPECT_LE(Idle(), 2 * 2000 * 3072);
}

TEST_F(Heaps, GiveASpikeBackAfterSmallerRuns) {
  Start();
  Run(100 * kMegabyte, {50 * kMegabyte});
  Run(2 * kMegabyte, {kMegabyte});
  EXPECT_GE(Idle(), 150 * kMegabyte);

  for (uint64_t run = 0; run < IdleBlocks::kPatientRuns; ++run) Run(2 * kMegabyte, {kMegabyte});
  EXPECT_LE(Idle(), 3 * kMegabyte);
}

TEST_F(Heaps, ThatAreToldToKeepNothingKeepLittle) {
  Start({.keeps_blocks = false});
  Run(100 * kMegabyte, std::vector(20, kMegabyte));
  EXPECT_LE(Idle(), 8 * kMegabyte);
}

TEST_F(Heaps, LeaveTheirBlocksValidWhenTheyEnd) {
  Start();
  const Block block = heap->Allocate(3 * kMegabyte);
  const std::weak_ptr<Heap> watched = heap;
  std::exchange(heap, nullptr)->Close();
  std::fill_n(block.data, 3 * kMegabyte, std::byte{1});
  EXPECT_FALSE(watched.expired());
}

TEST_F(Heaps, FreeIdleBlocksToStayWithinALimit) {
  Start({.limit = 10 * kMegabyte});
  for (const size_t arena : {8, 2, 6, 9, 1}) {
    Run(arena * kMegabyte, {(10 - arena) * kMegabyte});
    EXPECT_LE(Idle(), 10 * kMegabyte);
  }
  EXPECT_TRUE(FailsWith("needs at least 11534336 bytes, of which the session holds 8388608",
                        [&] { Run(8 * kMegabyte, {3 * kMegabyte}); }));
  EXPECT_EQ(heap->statistics().in_use, 0);
}

TEST_F(Heaps, DoNotCountWhatTheyGaveAway) {
  Start({.limit = 4 * kMegabyte});
  std::vector<Block> kept;
  for (const size_t bytes : {3 * kMegabyte, size_t{100}, 3 * kMegabyte}) {
    kept.push_back(heap->Allocate(bytes));
    kept.back().storage->Disown();
  }
  EXPECT_EQ(heap->statistics().in_use, 0);
  kept.clear();
  EXPECT_LE(Idle(), 4 * kMegabyte);
}

TEST(LastingBlocks, DoNotOverlapAndOutliveTheirAllocator) {
  std::vector<std::pair<Block, size_t>> blocks;
  {
    LastingAllocator allocator(/*expected_bytes=*/kMegabyte);
    for (size_t bytes = 1; bytes < 9 * kMegabyte; bytes = bytes * 3 / 2 + 1) {
      const Block block = allocator.Allocate(bytes);
      std::fill_n(block.data, bytes, static_cast<std::byte>(blocks.size()));
      blocks.emplace_back(block, bytes);
    }
  }
  for (size_t index = 0; index < blocks.size(); ++index) {
    const auto& [block, bytes] = blocks[index];
    EXPECT_EQ(std::count(block.data, block.data + bytes, static_cast<std::byte>(index)), bytes);
  }
}

}  // namespace
}  // namespace ortolan::test
