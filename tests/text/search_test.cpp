#include "text/search.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

namespace stillframe {
namespace {

RC_GTEST_PROP(Search, AgreesWithTheStandardLibrary, ()) {
  const auto letters = rc::gen::container<std::string>(rc::gen::element('a', 'b'));
  const std::string text = *letters;
  const std::string wanted = *rc::gen::resize(4, letters);
  RC_ASSERT(find_first(text, wanted) == text.find(wanted));
  RC_ASSERT(find_last(text, wanted) == text.rfind(wanted));
}

// The standard library would take minutes.
TEST(Search, IsLinearWhereTheTextNearlyMatchesEverywhere) {
  const std::string run(4'000'000, 'a');
  const std::string wanted = run + 'b';
  EXPECT_EQ(find_first(run + wanted, wanted), run.size());
  EXPECT_EQ(find_last(wanted + run + run, wanted), 0U);
}

}  // namespace
}  // namespace stillframe
