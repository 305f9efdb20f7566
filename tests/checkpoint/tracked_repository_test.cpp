#include "checkpoint/tracked_repository.h"

#include "checkpoint/safetensors.h"
#include "support/errors.h"
#include "support/temp_folder.h"

namespace stillframe {
namespace {

void write_sharded_model(const TempFolder& folder) {
  folder.write("config.json", "{}");
  folder.write("model.safetensors.index.json", R"({"weight_map": {"a": "1", "b": "2"}})");
  folder.write("1", "first shard");
  folder.write("2", "other shard");
}

Digest fingerprint_of(const TempFolder& folder) {
  const TrackedRepository repository(open_repository(folder.path()));
  repository.get("config.json");
  repository.find("generation_config.json");
  return repository.fingerprint(weight_files(repository));
}

TEST(Fingerprint, IsTheSameForACopyWithOtherNotes) {
  const TempFolder original;
  const TempFolder copy;
  write_sharded_model(original);
  write_sharded_model(copy);
  copy.write("README.md", "Not part of the model.");
  std::filesystem::last_write_time(copy.path() / "1", {});
  EXPECT_EQ(fingerprint_of(original), fingerprint_of(copy));
}

TEST(Fingerprint, FollowsEachFileThatShapesAnAnswer) {
  const TempFolder folder;
  write_sharded_model(folder);
  for (const char* file : {"config.json", "generation_config.json", "2", "model.safetensors"}) {
    const Digest before = fingerprint_of(folder);
    folder.write(file, "newer shard");
    EXPECT_NE(fingerprint_of(folder), before) << file;
  }
}

TEST(Fingerprint, IsTheSameOnceTheWeightsHaveBeenOpened) {
  const TempFolder folder;
  write_sharded_model(folder);
  const TrackedRepository repository(open_repository(folder.path()));
  const Digest before = repository.fingerprint(weight_files(repository));
  repository.get("1");
  EXPECT_EQ(repository.fingerprint(weight_files(repository)), before);
}

TEST(TrackedRepository, RefusesToMixTwoVersionsOfAFolder) {
  const TempFolder folder;
  write_sharded_model(folder);
  const TrackedRepository repository(open_repository(folder.path()));
  repository.get("config.json");
  folder.write("config.json", R"({"layers": 2})");
  EXPECT_THAT([&] { repository.get("1"); }, fails_with("config.json: changed while"));
  EXPECT_THAT([&] { repository.fingerprint(weight_files(repository)); },
              fails_with("config.json: changed while"));
}

}  // namespace
}  // namespace stillframe
