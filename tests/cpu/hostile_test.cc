// Models and inputs that are made to harm the host get an error, or a defined result.

#include "support/harness.h"

namespace ortolan::test {
namespace {

// The longest that an axis of an empty tensor of floats can be, with a little room.
constexpr int64_t kLongAxis = kMostTensorBytes / 64;

testing::AssertionResult Refuses(std::string_view text, const std::string& node,
                                 const Values& inputs, const ModelSetup& setup = {}) {
  return FailsWith(text, [&] { RunNode(node, inputs, setup); });
}

testing::AssertionResult RefusesModel(std::string_view text, const std::string& model,
                                      const Values& inputs = {}) {
  return FailsWith(text, [&] { TestModel(model).Run(inputs); });
}

TEST(Attributes, OutsideTheirRangeAreRefusedByName) {
  const Tensor image = Iota({1, 2, 2, 2});
  const auto refuses = [&](const std::string& op, const std::string& name, const std::string& value,
                           size_t inputs) {
    return Refuses(Message("attribute \"", name, "\" must be from"),
                   Message(op, "<", name, "=", value, ">"), Values(inputs, image));
  };

  EXPECT_TRUE(refuses("Conv", "strides", "[1,0]", 2));
  EXPECT_TRUE(refuses("Conv", "dilations", "[-1,1]", 2));
  EXPECT_TRUE(refuses("Conv", "group", "4294967296", 2));
  EXPECT_TRUE(refuses("ConvTranspose", "output_shape", "[4294967296,1]", 2));
  EXPECT_TRUE(refuses("DeformConv", "offset_group", "0", 3));
  EXPECT_TRUE(refuses("DepthToSpace", "blocksize", "0", 1));
  EXPECT_TRUE(refuses("LRN", "size", "-1", 1));
  EXPECT_TRUE(refuses("Attention", "q_num_heads", "-2", 3));
  EXPECT_TRUE(refuses("com.microsoft.MultiHeadAttention", "num_heads", "0", 3));
}

TEST(Windows, MustNotReachFurtherThanAnyMemory) {
  const Tensor image = Iota({1, 1, 2, 2, 2});
  const std::string far = "[2147483647,2147483647,2147483647]";
  EXPECT_TRUE(Refuses("reach too far", "Conv<strides=" + far + ">", {image, image}));
  EXPECT_TRUE(
      Refuses("reach too far", "MaxPool<kernel_shape=[1,1,1], dilations=" + far + ">", {image}));
}

TEST(Windows, OverAnEmptyImageTakeNoTime) {
  const std::string pads = "<kernel_shape=[2,40,1], pads=[1,0,0,1,0,0]>";
  EXPECT_TRUE(
      Refuses("is empty, but the output is not", "MaxPool" + pads, {Iota({1, 1, 0, 40, 1})}));

  const Tensor nothing = Iota({1, 0, kLongAxis});
  EXPECT_TRUE(Same(Apply("Conv", {nothing, nothing, Floats({1}, {7})}), Floats({1, 1, 1}, {7})));

  const Tensor no_bytes = Iota({1, 0, kLongAxis}, kUint8);
  EXPECT_TRUE(Refuses("is empty, but", "ConvInteger", {no_bytes, no_bytes}));
}

TEST(Scan, InOpset8RefusesAnEndlessBatchOfNothing) {
  const TestModel model(R"(g (float[?,0,1] x) => (y) {
    y = Scan<num_scan_inputs = 1, body = b (row) => (item) { item = Identity(row) }>("", x) })",
                        {.opset = 8});
  EXPECT_TRUE(FailsWith("every input is empty", [&] { model.Run({Iota({kLongAxis, 0, 1})}); }));
}

TEST(Loop, WithoutPassesCannotGiveAnEmptyOptionalForASequence) {
  EXPECT_TRUE(RefusesModel("and is nothing", R"(g (int64 n, optional(seq(float[])) s) => (y) {
    y = Loop<body = b (int64 i, bool go, optional(seq(float[])) old) => (bool on, fresh) {
      on = Identity(go)  fresh = SequenceEmpty() }>(n, "", s) })",
                           {Count(0), {}}));
}

TEST(OperatorsWithoutASchema, RefuseBytesWhereTheyReadFloats) {
  constexpr std::string_view kError = "must have a floating-point type";
  const Tensor rows = Iota({1, 2, 4});
  const Tensor bytes = Iota({1, 2, 4}, kUint8);
  const Tensor pair = Iota({2}, kUint8);
  const Tensor table = Iota({2, 2}, kUint8);

  EXPECT_TRUE(Refuses(kError, "ortolan.InstanceNormalization", {rows, pair, pair}));
  EXPECT_TRUE(Refuses(kError, "ortolan.Attention", {Iota({2, 2}), Iota({2, 2}), table}));
  EXPECT_TRUE(
      Refuses(kError, "com.microsoft.MultiHeadAttention<num_heads=1>", {rows, bytes, rows}));
  EXPECT_TRUE(Refuses(kError, "com.microsoft.Attention<num_heads=1>",
                      {rows, Iota({4, 3}), Iota({3}, kUint8)}));
  EXPECT_TRUE(Refuses(kError, "com.microsoft.RotaryEmbedding", {rows, Int64s({0}), table, table}));
  EXPECT_TRUE(Refuses(kError, "com.microsoft.GroupQueryAttention<num_heads=1, kv_num_heads=1>",
                      {rows, bytes, bytes, {}, {}, Int64s({1}), Count(2)}));
  EXPECT_TRUE(Refuses("must have type float32", "com.microsoft.DynamicQuantizeMatMul",
                      {table, table, Floats({}, {1})}));
}

TEST(OperatorsWithoutASchema, RefuseOperandsThatTheyDoNotHave) {
  const Tensor bytes = Iota({2, 2}, kUint8);
  const Tensor scale = Floats({}, {1});
  EXPECT_TRUE(Refuses("at most 7 inputs", "com.microsoft.MatMulIntegerToFloat",
                      {bytes, bytes, scale, scale, {}, {}, {}, Iota({2, 2, 2, 2})}));
}

TEST(OperatorsWithoutASchema, NeedTheOutputsThatTheyWrite) {
  EXPECT_TRUE(
      RefusesModel("output 0 is missing", R"(g (int32[1,2] ids, float[2,4] t, float[4] s) => (n) {
    "", n = com.microsoft.EmbedLayerNormalization(ids, "", t, t, "", s, s) })"));
  EXPECT_TRUE(RefusesModel("need the output present_key",
                           R"(g (float[1,1,4] x, int32[1] last, int32[1] total) => (y, s) {
    y, "", "", s = com.microsoft.GroupQueryAttention<num_heads=1, kv_num_heads=1>(
        x, x, x, "", "", last, total) })"));
}

TEST(QLinearConcat, RefusesScalesOfDifferentTypes) {
  const Tensor bytes = Iota({4}, kUint8);
  const Tensor zero = Numbers(kUint8, {}, {0});
  const Tensor scale = Floats({}, {1});
  EXPECT_TRUE(Refuses("must have type float64", "com.microsoft.QLinearConcat<axis=0>",
                      {scale, zero, bytes, Numbers(kFloat64, {}, {1}), zero, bytes, scale, zero}));
}

TEST(ShapeArithmetic, KeepsTheNumberOfSizesThroughAnUnknownReshape) {
  EXPECT_TRUE(
      RefusesModel("must have 3 elements", R"(g (float[2,2,2] x, float[N] z, int64[1] to) => (y) {
    sizes = Shape(z)  repeats = Reshape(sizes, to)  y = Tile(x, repeats) })"));
}

TEST(Shrink, SaturatesIntegers) {
  const Tensor x = Numbers(kInt8, {3}, {-1, 0, 1});
  EXPECT_TRUE(Same(Apply("Shrink<bias=1e30>", {x}), Numbers(kInt8, {3}, {127, 0, -128})));
}

TEST(ReduceMin, TakesAnyByteButZeroForTrue) {
  const Tensor bytes = Numbers(kUint8, {2, 2}, {2, 255, 7, 0});
  const Tensor flags(kBool, bytes.shape(), bytes.data(), bytes.storage());
  const TestModel model("g (bool[2,2] x, int64[1] axes) => (y) { y = ReduceMin(x, axes) }");
  EXPECT_TRUE(
      Identical(model.Run({flags, Int64s({1})})[0].tensor(), Numbers(kBool, {2, 1}, {1, 0})));
}

TEST(BroadcastOperands, CannotMakeSizesOverflow) {
  const Tensor rows = Int64s({kLongAxis, 1});
  EXPECT_TRUE(RefusesModel(
      "is too large", R"(g (float[1,1] one, int64[2] rows, int64[2] wide, int64[2] tall) => (y) {
    q = Expand(one, wide)  k = Expand(one, tall)  v = Expand(one, rows)  mask = Transpose(v)
    y = ortolan.Attention(q, k, v, mask) })",
      {Iota({1, 1}), rows, Int64s({256, 1 << 20}), Int64s({1 << 20, 1})}));
}

TEST(TreeEnsemble, RefusesToRepeatOneTreeWithoutBound) {
  constexpr size_t kCount = 2000;
  Extents next = RowMajorOrder(kCount + 1);
  next.erase(next.begin());
  next.back() = 0;
  Extents ends(kCount, 0);
  ends.back() = 1;

  const Extents zeros(kCount, 0);
  const std::string list = Message(zeros);
  const std::string elements = Message("[", kCount, "] {", list.substr(1, list.size() - 2), "}");
  const std::string node = Message(
      "ai.onnx.ml.TreeEnsemble<leaf_targetids=[0], leaf_weights=float[1] {1}, tree_roots=", zeros,
      ", nodes_featureids=", zeros, ", nodes_modes=uint8", elements, ", nodes_splits=float",
      elements, ", nodes_truenodeids=", next, ", nodes_trueleafs=", ends,
      ", nodes_falsenodeids=", zeros, ", nodes_falseleafs=", Extents(kCount, 1), ">");
  EXPECT_TRUE(Refuses("repeat their nodes", node, {Iota({1, 1})}));
}

}  // namespace
}  // namespace ortolan::test
