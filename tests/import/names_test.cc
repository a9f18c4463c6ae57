// Names from a model are only ever text.
#include <fstream>
#include <sstream>

#include "onnx/onnx_pb.h"
#include "session/session.h"
#include "session/trace.h"
#include "support/harness.h"
#include "support/temporary_folder.h"

namespace ortolan::test {
namespace {

// A colour, a quote, the one-character form of "escape [", a stray byte, and an honest letter.
constexpr const char* kOddName = "\x1b[31m\"\xc2\x9b\xff\xc3\xa9";

std::unique_ptr<Session> LoadWithOddNodeName(const std::string& node) {
  onnx::ModelProto model;
  model.ParseFromString(Serialize(Message("g (float[2] x) => (y) { y = ", node, " }")));
  model.mutable_graph()->mutable_node(0)->set_name(kOddName);
  const std::string bytes = model.SerializeAsString();
  return Session::FromBytes(std::as_bytes(std::span(bytes)), {});
}

TEST(Names, AreEscapedInErrorsEvenInThoseOfTheSchemas) {
  const std::string escaped = "\\x1b[31m\"\\xc2\\x9b\\xff\xc3\xa9";
  const auto load = [] { LoadWithOddNodeName("Add(x)"); };
  EXPECT_TRUE(FailsWith("node \"" + escaped + "\" (Add)", load));
  EXPECT_TRUE(FailsWith("Node(" + escaped + ")", load));
}

TEST(Names, AreJsonStringsInTraces) {
  const TemporaryFolder folder;
  Trace trace(folder.path() + "/trace");
  Values outputs(1);
  LoadWithOddNodeName("Neg(x)")->Run(Values{Iota({2})}, outputs, {.observer = &trace});

  std::stringstream text;
  text << std::ifstream(trace.Finish()).rdbuf();
  EXPECT_NE(text.str().find("\"\\u001b[31m\\\"\xc2\x9b\xef\xbf\xbd\xc3\xa9_kernel_time\""),
            std::string::npos)
      << text.str();
}

}  // namespace
}  // namespace ortolan::test
