#include <cstring>

#include "capi/counting_allocator.h"
#include "capi/fixture.h"

namespace capi_test {
namespace {

using Values = Fixture;

// Counts what it hands out.
TEST_F(Values, AWrappedBufferIsNotCopiedAndMustBeLargeEnough) {
  float elements[6] = {};
  EXPECT_EQ(runtime.Wrap(elements, {2, 3}).data<float>(), elements);

  const auto wrap = [&](size_t bytes, const Shape& shape) {
    OrtValue* value = nullptr;
    return Code(api->CreateTensorWithDataAsOrtValue(CpuMemory().get(), elements, bytes,
                                                    shape.data(), shape.size(), kFloat, &value));
  };
  EXPECT_EQ(wrap(23, {2, 3}), ORT_INVALID_ARGUMENT);
  EXPECT_EQ(wrap(24, {2, -3}), ORT_INVALID_ARGUMENT);
  EXPECT_NE(wrap(24, {int64_t{1} << 62, 4}), ORT_OK);
}

TEST_F(Values, TheCallersAllocatorGetsItsMemoryBack) {
  const auto memory = CpuMemory();
  CountingAllocator allocator(memory.get());
  const int64_t size = 4;

  auto allocated =
      api.Create(api->ReleaseValue, api->CreateTensorAsOrtValue, &allocator, &size, 1, kFloat);
  auto adopted = api.Create(api->ReleaseValue, api->CreateTensorWithDataAndDeleterAsOrtValue,
                            &allocator, allocator.Alloc(&allocator, 16), 16, &size, 1, kFloat);
  EXPECT_EQ(allocator.blocks, 2);
  allocated.reset();
  adopted.reset();
  EXPECT_EQ(allocator.blocks, 0);
}

TEST_F(Values, TensorAtChecksItsCoordinates) {
  const Value tensor = Tensor({0, 1, 2, 3, 4, 5}, {2, 3});
  void* element = nullptr;
  api.Check(api->TensorAt(tensor.get(), Shape{1, 1}.data(), 2, &element));
  EXPECT_EQ(*static_cast<float*>(element), 4);
  EXPECT_EQ(Code(api->TensorAt(tensor.get(), Shape{1, 3}.data(), 2, &element)),
            ORT_INVALID_ARGUMENT);
  EXPECT_EQ(Code(api->TensorAt(tensor.get(), Shape{1}.data(), 1, &element)), ORT_INVALID_ARGUMENT);
}

TEST_F(Values, FourBitElementsArePackedTwoToAByte) {
  const Session session = Load(R"(g (int4[3] x) => (float[3] y, int4[3] z) {
    y = Cast<to = 1>(x)
    n = Neg(y)
    z = Cast<to = 22>(n) })");
  const uint8_t packed[] = {0xE1, 0x03};
  const auto outputs =
      session.Run({{"x", runtime.Wrap(ONNX_TENSOR_ELEMENT_DATA_TYPE_INT4, packed, 2, {3})}});

  EXPECT_EQ(Elements(outputs[0]), Floats({1, -2, 3}));
  EXPECT_EQ(api.Get<size_t>(api->GetTensorSizeInBytes, outputs[1].get()), 2);
  const auto* result = static_cast<uint8_t*>(outputs[1].data<void>());
  EXPECT_EQ(result[0], 0x2F);
  EXPECT_EQ(result[1] & 0xF, 0xD);
}

TEST_F(Values, TheAbiNumbersThreeTypesUnlikeOnnx) {
  const auto bytes = [&](ONNXTensorElementDataType type) {
    const Value tensor = runtime.Allocate(type, {8});
    EXPECT_EQ(tensor.element_type(), type);
    return api.Get<size_t>(api->GetTensorSizeInBytes, tensor.get());
  };
  EXPECT_EQ(bytes(ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT2), 2);
  EXPECT_EQ(bytes(ONNX_TENSOR_ELEMENT_DATA_TYPE_INT2), 2);
  EXPECT_EQ(bytes(ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT8E8M0), 8);
}

TEST_F(Values, StringsAreReadEndToEndWithOffsets) {
  const Value tensor = runtime.Strings({"ab", "x", ""}, {3});
  api.Check(api->FillStringTensorElement(tensor.get(), "cde", 1));
  *api.Get<char*>(api->GetResizedStringTensorElementBuffer, tensor.get(), 2, 1) = 'f';
  ASSERT_EQ(api.Get<size_t>(api->GetStringTensorDataLength, tensor.get()), 6);

  std::string text(6, '?');
  std::vector<size_t> offsets(3);
  api.Check(api->GetStringTensorContent(tensor.get(), text.data(), 6, offsets.data(), 3));
  EXPECT_EQ(text, "abcdef");
  EXPECT_EQ(offsets, std::vector<size_t>({0, 2, 5}));

  EXPECT_EQ(Code(api->GetStringTensorContent(tensor.get(), text.data(), 5, offsets.data(), 3)),
            ORT_FAIL);
  EXPECT_EQ(Code(api->GetStringTensorContent(tensor.get(), text.data(), 6, offsets.data(), 2)),
            ORT_FAIL);
  EXPECT_EQ(Code(api->GetStringTensorElement(tensor.get(), 1, 0, text.data())), ORT_FAIL);
  EXPECT_EQ(Code(api->FillStringTensorElement(tensor.get(), "g", 3)), ORT_INVALID_ARGUMENT);
}

TEST_F(Values, StringResultsOutliveTheirInputsAndCanBeChanged) {
  const Value y = Load("g (string[2] x) => (string[4] y) { y = Concat<axis = 0>(x, x) }")
                      .Run({{"x", runtime.Strings({std::string(40, 'a'), "b"}, {2})}})[0];
  api.Check(api->FillStringTensorElement(y.get(), "c", 0));
  EXPECT_EQ(y.strings(), Strings({"c", "b", std::string(40, 'a'), "b"}));
}

TEST_F(Values, SequencesGoInAndComeOut) {
  const Session session =
      Load("g (seq(float[N]) s, float[N] x) => (seq(float[N]) y) { y = SequenceInsert(s, x) }");
  const auto items =
      session.Run({{"s", runtime.Sequence({Tensor({1, 2})})}, {"x", Tensor({3})}})[0].items();
  ASSERT_EQ(items.size(), 2);
  EXPECT_EQ(Elements(items[0]), Floats({1, 2}));
  EXPECT_EQ(Elements(items[1]), Floats({3}));
  EXPECT_EQ(session.outputs()[0].type.contained.at(0).element_type, kFloat);

  EXPECT_THROW(runtime.Sequence({Tensor({1}), runtime.Strings({"a"}, {1})}), ortolan::Error);
  EXPECT_THROW(Tensor({1}).items(), ortolan::Error);
}

TEST_F(Values, AMapIsOrderedByKey) {
  const Int64s keys = {7, -1, 3};
  const auto parts = runtime.Map(runtime.Wrap(keys.data(), {3}), Tensor({1, 2, 3})).items();
  EXPECT_EQ(Elements<int64_t>(parts.at(0)), Int64s({-1, 3, 7}));
  EXPECT_EQ(Elements(parts.at(1)), Floats({2, 3, 1}));
  EXPECT_THROW(runtime.Map(runtime.Wrap(keys.data(), {3}), Tensor({1, 2})), ortolan::Error);
}

TEST_F(Values, AnOptionalInputMayBeLeftOutAndAnOptionalOutputEmpty) {
  const Session session =
      Load("g (optional(float[1]) x) => (optional(float[1]) y) { y = Identity(x) }");
  EXPECT_EQ(session.inputs()[0].type.kind, ONNX_TYPE_OPTIONAL);
  EXPECT_EQ(Elements(session.Run({{"x", Tensor({5})}})[0]), Floats({5}));
  EXPECT_FALSE(session.Run({})[0].has_value());
}

class Sparse : public Fixture {
 protected:
  Value Empty() const {
    return {api, api.Get<OrtValue*>(api->CreateSparseTensorAsOrtValue, api.allocator(),
                                    Shape{2, 3}.data(), 2, kFloat)};
  }

  OrtStatus* FillCoo(const Value& sparse, const Int64s& indices) const {
    return api->FillSparseTensorCoo(sparse.get(), CpuMemory().get(), &kCount, 1, kValues,
                                    indices.data(), indices.size());
  }

  static constexpr int64_t kCount = 2;
  static constexpr float kValues[] = {4, 5};
};

TEST_F(Sparse, KeepsItsValuesAndIndices) {
  const Value sparse = Empty();
  EXPECT_NE(Code(FillCoo(sparse, {1, 2, 3})), ORT_OK);

  const Value filled = Empty();
  api.Check(FillCoo(filled, {1, 5}));
  EXPECT_EQ(filled.kind(), ONNX_TYPE_SPARSETENSOR);
  EXPECT_EQ(filled.shape(), Shape({2, 3}));
  EXPECT_EQ(api.Get<OrtSparseFormat>(api->GetSparseTensorFormat, filled.get()), ORT_SPARSE_COO);
  EXPECT_EQ(
      static_cast<const float*>(api.Get<const void*>(api->GetSparseTensorValues, filled.get()))[1],
      5);

  size_t count = 0;
  const void* indices = nullptr;
  api.Check(api->GetSparseTensorIndices(filled.get(), ORT_SPARSE_COO_INDICES, &count, &indices));
  ASSERT_EQ(count, 2);
  EXPECT_EQ(static_cast<const int64_t*>(indices)[1], 5);
  EXPECT_NE(Code(api->GetSparseTensorIndices(filled.get(), ORT_SPARSE_CSR_INNER_INDICES, &count,
                                             &indices)),
            ORT_OK);
}

using OwnSparse = Sparse;

TEST_F(OwnSparse, FeedsAModelAsTheDenseTensorThatItStandsFor) {
  const Session session = Load("g (float[2,3] x) => (float[2,3] y) { y = Neg(x) }");
  const Value flat = Empty(), pairs = Empty(), rows = Empty(), outside = Empty();
  api.Check(FillCoo(flat, {1, 5}));
  api.Check(FillCoo(pairs, {0, 1, 1, 2}));
  api.Check(api->FillSparseTensorCsr(rows.get(), CpuMemory().get(), &kCount, 1, kValues,
                                     Int64s{1, 2}.data(), 2, Int64s{0, 1, 2}.data(), 3));
  for (const Value& x : {flat, pairs, rows}) {
    EXPECT_EQ(Elements(session.Run({{"x", x}})[0]), Floats({0, -4, 0, 0, 0, -5}));
  }

  api.Check(FillCoo(outside, {1, 6}));
  EXPECT_THROW(session.Run({{"x", outside}}), ortolan::Error);
}

TEST_F(Own, ANullArgumentIsAnErrorThatNamesIt) {
  EXPECT_EQ(Message(api->IsTensor(Tensor({1}).get(), nullptr)), "IsTensor: argument 2 is null");
  EXPECT_EQ(Code(api->CreateTensorAsOrtValue(nullptr, nullptr, 0, kFloat, nullptr)),
            ORT_INVALID_ARGUMENT);
  api->ReleaseValue(nullptr);
}

TEST_F(Own, AMisalignedBufferCanBeFed) {
  const Floats x = {1, 2, 3};
  std::vector<char> bytes(13);
  std::memcpy(&bytes[1], x.data(), 12);
  const Value y = Load(kSquare).Run({{"x", runtime.Wrap(kFloat, &bytes[1], 12, {3})}})[0];
  EXPECT_EQ(Elements(y), Floats({1, 4, 9}));
}

}  // namespace
}  // namespace capi_test
