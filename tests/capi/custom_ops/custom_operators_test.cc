#include "capi/fixture.h"

namespace capi_test {
namespace {

class CustomOperators : public Fixture {
 protected:
  CustomOperators() {
    api.Check(api->RegisterCustomOpsLibrary_V2(options.get(), ORTOLAN_OPERATORS));
  }

  Session LoadGraph(const std::string& graph) const {
    return Load(R"(<ir_version: 10, opset_import: ["": 21, "test": 1]>)" + graph);
  }

  Session LoadNodes(const std::string& nodes) const {
    return LoadGraph("g (float[N] x) => (float[N] y) {" + nodes + "}");
  }
};

TEST_F(CustomOperators, RunBetweenBuiltInOnesWithAttributesAndOptionalInputs) {
  options.Threads(2);
  const Session session = LoadNodes(R"(
    a = Neg(x)
    b = test.Affine<scale = 2.0>(a)
    c = test.Affine<scale = 10.0>(b, x)
    y = Abs(c))");
  EXPECT_EQ(Apply(session, {1, 2, 3}), Floats({19, 38, 57}));
}

TEST_F(CustomOperators, KeepTheirLibraryOpen) {
  const Session session = LoadNodes("y = test.Affine<scale = 2.0>(x)");
  options = SessionOptions(runtime);
  EXPECT_EQ(Apply(session, {1}), Floats({2}));
}

TEST_F(CustomOperators, MakeStringsForLaterNodes) {
  const Session session = LoadGraph(R"(g (string[2] x) => (string[4] y) {
    a = test.Append<suffix = " and more than a short string holds">(x)
    b = test.Append<suffix = "!">(x)
    y = Concat<axis = 0>(a, b) })");
  const Strings y = session.Run({{"x", runtime.Strings({"a", "b"}, {2})}})[0].strings();
  EXPECT_EQ(y.at(1), "b and more than a short string holds");
  EXPECT_EQ(y.at(2), "a!");
}

TEST_F(CustomOperators, CanCallBuiltInOnes) {
  EXPECT_EQ(Apply(LoadNodes("y = test.Delegate(x)"), {-4, 3}), Floats({-2, 3}));
}

TEST_F(CustomOperators, RefuseNodesThatDoNotFit) {
  EXPECT_THROW(LoadNodes("y = test.Affine(x)"), ortolan::Error);
  EXPECT_THROW(LoadNodes("y = test.Affine<scale = 1.0>(x, x, x)"), ortolan::Error);
  EXPECT_THROW(LoadNodes(R"(y = test.Append<suffix = "">(x))"), ortolan::Error);
}

TEST_F(CustomOperators, MayThrow) {
  OrtValue* y = nullptr;
  const std::string message = Message(Run(LoadNodes("y = test.Throw(x)"), Tensor({1}), &y));
  EXPECT_NE(message.find("out of birdseed"), std::string::npos) << message;
}

TEST_F(CustomOperators, AMissingLibraryOrFunctionIsAnError) {
  EXPECT_EQ(Code(api->RegisterCustomOpsLibrary_V2(options.get(), (folder() / "none.so").c_str())),
            ORT_FAIL);
  EXPECT_EQ(Code(api->RegisterCustomOpsUsingFunction(options.get(), "NoSuchFunction")), ORT_FAIL);
}

}  // namespace
}  // namespace capi_test
