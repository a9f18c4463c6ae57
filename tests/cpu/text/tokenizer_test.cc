#include "support/harness.h"

namespace ortolan::test {
namespace {

Tensor Tokenize(const std::string& attributes, const std::vector<std::string>& texts) {
  return Apply(Message(R"(com.microsoft.Tokenizer<pad_value="#", )", attributes, ">"),
               {Strings({std::ssize(texts)}, texts)});
}

TEST(Tokenizer, FindsTokensThatAreLongEnoughAndPadsTheRows) {
  EXPECT_TRUE(
      Same(Tokenize(R"(mark=0, mincharnum=2, tokenexp="[a-zé]+")", {"a bé, cde", "é", "fg"}),
           Strings({3, 2}, {"bé", "cde", "#", "#", "fg", "#"})));
}

TEST(Tokenizer, CutsAtEachSeparatorInTurn) {
  EXPECT_TRUE(
      Same(Tokenize(R"(mark=1, mincharnum=1, separators=[" ", ",+"])", {"a,,b c ", ""}),
           Strings({2, 5}, {"\x02", "a", "b", "c", "\x03", "\x02", "\x03", "#", "#", "#"})));
}

TEST(Tokenizer, TakesAnEmptySeparatorToMeanCharacters) {
  EXPECT_TRUE(Same(Tokenize(R"(mark=0, mincharnum=1, separators=[""])", {"aé"}),
                   Strings({1, 2}, {"a", "é"})));
  EXPECT_TRUE(FailsWith("pattern \"(\" is wrong",
                        [] { Tokenize(R"(mark=0, mincharnum=1, tokenexp="(")", {"a"}); }));
}

}  // namespace
}  // namespace ortolan::test
