#include "options/table.h"

#include <gmock/gmock.h>

#include <boost/pfr/tuple_size.hpp>
#include <set>

#include "options/spelling.h"

namespace stillframe::options {
namespace {

template <class Struct>
constexpr int field_count() {
  return boost::pfr::tuple_size_v<Struct>;
}

/// How many of the object's fields have an entry.
template <class Struct>
int fields_in(const Table& table, const Struct& object) {
  std::set<const void*> fields;
  for (const Option& option : table) {
    fields.insert(std::visit([](const void* field) { return field; }, option.field));
  }
  return static_cast<int>(
      std::distance(fields.lower_bound(&object), fields.lower_bound(&object + 1)));
}

TEST(Table, HasAnEntryForEveryField) {
  Settings all;
  const Table table = options_besides_media(all);
  EXPECT_EQ(fields_in(options_of(all.media), all.media),
            field_count<MediaOptions>() + 2 * (field_count<PruningOptions>() - 1));
  EXPECT_EQ(fields_in(table, all.sampling),
            field_count<SamplingOptions>() + field_count<StructuredOutputs>() - 1);
  EXPECT_EQ(fields_in(table, all.engine), field_count<EngineOptions>());
  EXPECT_EQ(fields_in(table, all.server), field_count<ServerOptions>());
  EXPECT_EQ(fields_in(table, all.command), field_count<CommandOptions>());
  constexpr int kCallbacks = 3;
  EXPECT_EQ(fields_in(table, all.model), field_count<ModelOptions>() - kCallbacks);
  constexpr int kStructsInside = 3;  // The workload, its copy of the media options, and the access.
  EXPECT_EQ(fields_in(table, all.service), field_count<ServiceOptions>() + field_count<Workload>() +
                                               field_count<MediaAccess>() - kStructsInside);
  EXPECT_EQ(std::ssize(part_keys()), field_count<PartOptions>());
}

TEST(Table, GivesNoDoorTwoOptionsOfOneName) {
  for (const Option& option : all_options()) {
    for (unsigned door = 1; door <= kGenerationConfig; door *= 2) {
      if ((option.doors & door) == 0) continue;
      EXPECT_EQ(find_option(option.name, static_cast<Door>(door)), &option) << option.name;
    }
  }
}

TEST(Table, HasDefaultsWithinItsRanges) {
  for (const Option& option : all_options()) EXPECT_NO_THROW(option.check()) << option.name;
}

TEST(Spelling, IsWhatEachDoorTakes) {
  const auto spellings = [](std::string_view name) {
    return std::vector{spell_as_flag(name), spell_as_field(name), spell_as_keyword(name)};
  };
  using testing::ElementsAre;
  EXPECT_THAT(spellings("max_model_len"),
              ElementsAre("--max-model-len", "the server's --max-model-len", "max_model_len"));
  EXPECT_THAT(spellings("num_frames"),
              ElementsAre("--num-frames", "media_io_kwargs.video.num_frames", "num_frames"));
  EXPECT_THAT(spellings("video_track"),
              ElementsAre("--video-track", "media_io_kwargs.video.track", "video_track"));
  EXPECT_THAT(spellings("end"),
              ElementsAre("--end", "media_io_kwargs.video.end", "media_io_kwargs.video.end"));
  EXPECT_THAT(spellings("do_pan_and_scan"), ElementsAre("--mm-processor-kwargs.do_pan_and_scan",
                                                        "mm_processor_kwargs.do_pan_and_scan",
                                                        "mm_processor_kwargs.do_pan_and_scan"));
  EXPECT_THAT(spellings("max_tokens"), ElementsAre("--max-tokens", "max_tokens", "max_tokens"));
  EXPECT_THAT(spellings("top_logprobs"), ElementsAre("--top-logprobs", "top_logprobs", "logprobs"));
}

}  // namespace
}  // namespace stillframe::options
