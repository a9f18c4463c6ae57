#include "support/harness.h"

namespace ortolan::test {
namespace {

TEST(StringConcat, Broadcasts) {
  EXPECT_TRUE(Same(Apply("StringConcat", {Strings({2, 1}, {"a", ""}), Strings({2}, {"x", "y"})}),
                   Strings({2, 2}, {"ax", "ay", "x", "y"})));
}

TEST(StringSplit, KeepsEmptyPartsOnlyBetweenDelimiters) {
  const Values parts =
      RunNode("StringSplit<delimiter=\"--\">", {Strings({2}, {"a----b", ""})}, {.outputs = 2});
  EXPECT_TRUE(Same(parts[0], Strings({2, 3}, {"a", "", "b", "", "", ""})));
  EXPECT_TRUE(Same(parts[1], Int64s({3, 1})));

  const Values words =
      RunNode("StringSplit<maxsplit=1>", {Strings({2}, {" a \t b c", "  "})}, {.outputs = 2});
  EXPECT_TRUE(Same(words[0], Strings({2, 2}, {"a", "b c", "", ""})));
  EXPECT_TRUE(Same(words[1], Int64s({2, 0})));
}

TEST(StringNormalizer, DropsStopWordsAndChangesCase) {
  const std::string node = R"(StringNormalizer<case_change_action="UPPER", stopwords=["The"]>)";
  EXPECT_TRUE(Same(Apply(node, {Strings({1, 3}, {"tHE", "cat", "語 😀"})}),
                   Strings({1, 2}, {"CAT", "語 😀"})));
  EXPECT_TRUE(Same(Apply(node, {Strings({1}, {"the"})}), Strings({1}, {""})));
  EXPECT_TRUE(FailsWith("UTF-8", [&] { Apply(node, {Strings({1}, {"a\xe8\xaa"})}); }));
}

TEST(RegexFullMatch, MatchesWholeStrings) {
  EXPECT_TRUE(Same(Apply("RegexFullMatch<pattern=\"a.+\">", {Strings({3}, {"aé", "bab", ""})}),
                   Numbers(kBool, {3}, {1, 0, 0})));
  EXPECT_TRUE(
      FailsWith("not valid", [] { Apply("RegexFullMatch<pattern=\"(\">", {Strings({}, {""})}); }));
}

TEST(TfIdfVectorizer, CountsSkipGramsButUnigramsOnce) {
  const std::string pool = R"(min_gram_length=1, max_gram_length=2, max_skip_count=1,
      pool_strings=["a", "a", "b"], ngram_counts=[0,1], ngram_indexes=[0,1], weights=[0.5,2.0]>)";
  const Tensor text = Strings({2, 4}, {"a", "a", "b", "c", "b", "a", "c", "c"});

  EXPECT_TRUE(
      Same(Apply("TfIdfVectorizer<mode=\"TF\", " + pool, {text}), Floats({2, 2}, {2, 2, 1, 0})));
  EXPECT_TRUE(Same(Apply("TfIdfVectorizer<mode=\"IDF\", " + pool, {text}),
                   Floats({2, 2}, {0.5, 2, 0.5, 0})));
  EXPECT_TRUE(Same(Apply("TfIdfVectorizer<mode=\"TFIDF\", " + pool, {text}),
                   Floats({2, 2}, {1, 4, 0.5, 0})));
}

TEST(TfIdfVectorizer, RefusesAPoolThatItsCountsDoNotDescribe) {
  EXPECT_TRUE(FailsWith("ngram_counts", [] {
    Apply(R"(TfIdfVectorizer<mode="TF", min_gram_length=1, max_gram_length=2, max_skip_count=0,
             pool_int64s=[1,2], ngram_counts=[0,5], ngram_indexes=[0,1]>)",
          {Int64s({1, 2})});
  }));
}

}  // namespace
}  // namespace ortolan::test
