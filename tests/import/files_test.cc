#include "onnx/onnx_pb.h"
#include "session/session.h"
#include "support/harness.h"
#include "support/temporary_folder.h"

namespace ortolan::test {
namespace {

using namespace std::string_literals;

// Large enough to stay in the file while the model loads.
constexpr int64_t kWidth = 5000;
constexpr const char* kAddsWeights = "g (float[N] x) => (y) { y = Add(x, w) }";

std::string AddingModel() {
  return Serialize(kAddsWeights, {.constants = {{"w", Iota({kWidth})}}});
}

std::string WeightBytes() {
  const Tensor weights = Iota({kWidth});
  return {weights.data<char>(), weights.bytes()};
}

// The same model, with its weights in another file.
std::string ExternalModel(const std::string& location, const std::string& offset = "0") {
  onnx::ModelProto model;
  model.ParseFromString(AddingModel());
  onnx::TensorProto& tensor = *model.mutable_graph()->mutable_initializer(0);
  tensor.clear_raw_data();
  tensor.set_data_location(onnx::TensorProto::EXTERNAL);
  for (const auto& [key, value] : {std::pair("location", location), std::pair("offset", offset)}) {
    onnx::StringStringEntryProto& entry = *tensor.add_external_data();
    entry.set_key(key);
    entry.set_value(value);
  }
  return model.SerializeAsString();
}

testing::AssertionResult AddsWeights(const Session& session) {
  Values outputs(1);
  session.Run(Values{Floats({1}, {0})}, outputs);
  return Same(outputs[0], Iota({kWidth}));
}

class Files : public testing::Test {
 protected:
  std::unique_ptr<Session> Load(const std::string& contents) const {
    return Session::FromFile(folder_.Write("model/model.onnx", contents), {});
  }
  testing::AssertionResult IsRefused(const std::string& contents, std::string_view cause) const {
    return FailsWith(cause, [&] { Load(contents); });
  }

  TemporaryFolder folder_;
};

TEST_F(Files, ThatAreMissingOrEmptyOrFoldersAreNamedSo) {
  EXPECT_TRUE(FailsWith("none.onnx\": the file does not exist",
                        [&] { Session::FromFile(folder_.path() + "/none.onnx", {}); }));
  EXPECT_TRUE(FailsWith("is a folder", [&] { Session::FromFile(folder_.path(), {}); }));
  EXPECT_TRUE(IsRefused("", "the file is empty"));
}

TEST_F(Files, ThatAreCutOffAnywhereAreCalledTruncated) {
  const std::string whole = Serialize(
      R"(<ir_version: 10, opset_import: ["" : 23]> g (float[N] x) => (y) { y = Add(x, w) })",
      {.constants = {{"w", Iota({3})}}});
  for (size_t length = 1; length < whole.size(); ++length) {
    EXPECT_TRUE(IsRefused(whole.substr(0, length), "truncated")) << length;
  }
  EXPECT_TRUE(IsRefused(AddingModel().substr(0, 10000), "truncated: it ends after 10000 bytes"));
}

TEST_F(Files, OfOtherKindsAreRecognized) {
  EXPECT_TRUE(
      IsRefused("version https://git-lfs.github.com/spec/v1\noid sha256:00\n", "Git LFS pointer"));
  EXPECT_TRUE(IsRefused("\n<!DOCTYPE html><html></html>", "HTML page"));
  EXPECT_TRUE(IsRefused("\xef\xbb\xbf\r\n\r\n\t  <HTML></HTML>", "HTML page"));
  EXPECT_TRUE(IsRefused(" \n", "not an ONNX model"));
  EXPECT_TRUE(IsRefused("PK\x03\x04\0\0archive/data.pkl"s, "zip archive"));
  EXPECT_TRUE(IsRefused("\x14\0\0\0ORTM...."s, ".ort format"));
  EXPECT_TRUE(IsRefused("some words of text", "not an ONNX model"));
}

TEST_F(Files, MayChangeOnceLoaded) {
  const std::unique_ptr<Session> session = Load(AddingModel());
  folder_.Write("model/model.onnx", "gone");
  EXPECT_TRUE(AddsWeights(*session));
}

TEST(Buffers, MayLieAtAnyOffsetAndChangeOnceLoaded) {
  for (size_t offset = 0; offset < 4; ++offset) {
    std::string bytes = std::string(offset, ' ') + AddingModel();
    const auto session = Session::FromBytes(std::as_bytes(std::span(bytes)).subspan(offset), {});
    std::ranges::fill(bytes, 0);
    EXPECT_TRUE(AddsWeights(*session));
  }
}

TEST_F(Files, FindTheirExternalDataAtAnyOffset) {
  folder_.Write("model/data/weights.bin", "abc" + WeightBytes());
  EXPECT_TRUE(AddsWeights(*Load(ExternalModel("data/weights.bin", "3"))));
}

TEST_F(Files, WithBadExternalDataAreRefused) {
  folder_.Write("model/weights.bin", WeightBytes());
  const std::string outside = folder_.Write("secret.bin", WeightBytes());
  std::filesystem::create_symlink(outside, folder_.path() + "/model/link.bin");
  std::filesystem::create_directory_symlink(folder_.path(), folder_.path() + "/model/up");

  EXPECT_TRUE(IsRefused(ExternalModel("none.bin"),
                        "tensor \"w\": external data \"none.bin\": no such file"));
  EXPECT_TRUE(IsRefused(ExternalModel("weights.bin", "4"), "too short"));
  EXPECT_TRUE(IsRefused(ExternalModel("weights.bin", "-4"), "is no size"));
  EXPECT_TRUE(IsRefused(ExternalModel("../secret.bin"), "relative path"));
  EXPECT_TRUE(IsRefused(ExternalModel("weights.bin", "18446744073709551615"), "too short"));
  EXPECT_TRUE(IsRefused(ExternalModel("up/secret.bin"), "outside the model's folder"));
  EXPECT_TRUE(IsRefused(ExternalModel(outside), "relative path"));
  EXPECT_TRUE(IsRefused(ExternalModel("link.bin"), "outside the model's folder"));
}

TEST_F(Files, MayBeLinksIntoOneFolderOfBlobs) {
  const std::string snapshot = folder_.path() + "/snapshot";
  std::filesystem::create_directory(snapshot);
  std::filesystem::create_symlink(folder_.Write("blobs/1", ExternalModel("weights.bin")),
                                  snapshot + "/model.onnx");
  std::filesystem::create_symlink(folder_.Write("blobs/2", WeightBytes()),
                                  snapshot + "/weights.bin");
  EXPECT_TRUE(AddsWeights(*Session::FromFile(snapshot + "/model.onnx", {})));
}

TEST_F(Files, WithWeightsThatDisagreeWithTheirShapeAreRefused) {
  const auto with_shape = [](const std::vector<int64_t>& shape) {
    onnx::ModelProto model;
    model.ParseFromString(AddingModel());
    model.mutable_graph()->mutable_initializer(0)->mutable_dims()->Assign(shape.begin(),
                                                                          shape.end());
    return model.SerializeAsString();
  };
  EXPECT_TRUE(IsRefused(with_shape({kWidth + 1}), "tensor \"w\": its shape needs 20004 bytes"));
  EXPECT_TRUE(IsRefused(with_shape({-kWidth}), "negative"));
  EXPECT_TRUE(IsRefused(with_shape({INT64_MAX, 4}), "too large"));
  EXPECT_TRUE(IsRefused(with_shape(std::vector<int64_t>(65, 1)), "rank 65 is above the limit"));
}

TEST_F(Files, MayHoldSparseInitializers) {
  onnx::ModelProto model;
  model.ParseFromString(Serialize(kAddsWeights));
  onnx::SparseTensorProto& sparse = *model.mutable_graph()->add_sparse_initializer();
  sparse.add_dims(2);
  sparse.add_dims(2);
  sparse.mutable_values()->set_name("w");
  sparse.mutable_values()->set_data_type(onnx::TensorProto::FLOAT);
  sparse.mutable_values()->add_dims(1);
  sparse.mutable_values()->add_float_data(7);
  onnx::TensorProto& indices = *sparse.mutable_indices();
  indices.set_data_type(onnx::TensorProto::INT64);
  for (const int size : {1, 2}) indices.add_dims(size);
  for (const int coordinate : {1, 0}) indices.add_int64_data(coordinate);

  Values outputs(1);
  Load(model.SerializeAsString())->Run(Values{Floats({1}, {1})}, outputs);
  EXPECT_TRUE(Same(outputs[0], Floats({2, 2}, {1, 1, 8, 1})));

  indices.set_int64_data(0, 2);
  EXPECT_TRUE(IsRefused(model.SerializeAsString(), "index 2 is outside the shape [2,2]"));

  sparse.set_dims(0, 1 << 29);
  EXPECT_TRUE(IsRefused(model.SerializeAsString(), "sparse tensors expand to more than 2 GB"));
}

}  // namespace
}  // namespace ortolan::test
