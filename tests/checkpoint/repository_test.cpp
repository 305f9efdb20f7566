#include "checkpoint/repository.h"

#include "support/errors.h"
#include "support/temp_folder.h"

namespace stillframe {
namespace {

class FolderRepository : public testing::Test {
 protected:
  TempFolder folder;
  std::unique_ptr<Repository> repository = open_repository(folder.path());
};

TEST_F(FolderRepository, FindsItsFiles) {
  const auto config = folder.write("config.json", "{}");
  EXPECT_EQ(repository->name(), folder.path());
  EXPECT_TRUE(repository->contains("config.json"));
  EXPECT_EQ(repository->find("config.json"), config);
  EXPECT_EQ(repository->get("config.json"), config);
}

TEST_F(FolderRepository, NamesAFileThatItLacks) {
  EXPECT_FALSE(repository->contains("config.json"));
  EXPECT_EQ(repository->find("config.json"), std::nullopt);
  EXPECT_THAT([&] { repository->get("config.json"); },
              fails_with(folder.path().string() + ": has no config.json"));
}

TEST_F(FolderRepository, RefusesAGitLfsPointer) {
  folder.write("tokenizer.json", "version https://git-lfs.github.com/spec/v1\r\nsize 9\r\n");
  EXPECT_THAT([&] { repository->find("tokenizer.json"); },
              fails_with("tokenizer.json: is a Git LFS pointer", "git lfs pull"));
}

TEST_F(FolderRepository, RefusesADanglingLink) {
  std::filesystem::create_symlink("blobs/gone", folder.path() / "config.json");
  EXPECT_THAT([&] { repository->find("config.json"); }, fails_with("link to a missing file"));
}

TEST_F(FolderRepository, HasNoRevisions) {
  EXPECT_THAT([&] { open_repository(folder.path(), {.revision = "v2"}); },
              fails_with("is a folder", "v2"));
}

TEST(OpenRepository, RefusesWhatIsNeitherAFolderNorAHubName) {
  const TempFolder folder;
  const auto file = folder.write("model.safetensors", "");
  EXPECT_THAT([] { open_repository(""); }, fails_with("name is empty"));
  EXPECT_THAT([&] { open_repository(file); }, fails_with("name the model's folder"));
  EXPECT_THAT([&] { open_repository(folder.path() / "typo"); }, fails_with("typo: no such folder"));
}

}  // namespace
}  // namespace stillframe
