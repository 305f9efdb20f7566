#include "checkpoint/names.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <filesystem>

namespace stillframe {
namespace {

TEST(Names, HubNameIsOneOrTwoPlainNames) {
  for (const char* name : {"gpt2", "owner/Model-2.5_VL"}) EXPECT_TRUE(is_hub_name(name)) << name;
  for (const char* name : {"", "a/", "/a", "./a", "../a", "~/a", "a/b/c", "a--b", "a b", "a/b."}) {
    EXPECT_FALSE(is_hub_name(name)) << name;
  }
}

TEST(Names, CommitIsFortyLowerCaseHexDigits) {
  EXPECT_TRUE(is_commit(std::string(40, 'a')));
  EXPECT_FALSE(is_commit(std::string(39, 'a')));
  EXPECT_FALSE(is_commit(std::string(40, 'A')));
}

RC_GTEST_PROP(Names, InnerPathIsOneThatNamesAFileBelowItsFolderDirectly, ()) {
  const auto step = rc::gen::element<std::string>("a", ".", "..", "/", "/");
  std::string path;
  for (const auto& piece :
       *rc::gen::resize(6, rc::gen::container<std::vector<std::string>>(step))) {
    path += piece;
  }
  const std::string joined = "/model/" + path;
  const std::filesystem::path normal = std::filesystem::path(joined).lexically_normal();
  RC_ASSERT(is_inner_path(path) == (normal.string() == joined && normal.has_filename()));
}

}  // namespace
}  // namespace stillframe
