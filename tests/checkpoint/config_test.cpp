#include "checkpoint/config.h"

#include <limits>

#include "support/errors.h"
#include "support/temp_folder.h"

namespace stillframe {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr float kInfinity = std::numeric_limits<float>::infinity();

Config parse(std::string_view json) { return Config::parse(json, "config.json"); }

TEST(Config, ReadsEachType) {
  const Config config =
      parse(R"({"tied": true, "layers": 30, "eps": 1e-5, "act": "silu", "mean": [0.5, 1]})");
  EXPECT_TRUE(config.get<bool>("tied"));
  EXPECT_EQ(config.get<int>("layers"), 30);
  EXPECT_EQ(config.get<double>("layers"), 30.0);
  EXPECT_EQ(config.get<float>("eps"), 1e-5F);
  EXPECT_EQ(config.get<std::string>("act"), "silu");
  EXPECT_THAT(config.get<std::vector<float>>("mean"), ElementsAre(0.5F, 1.0F));
}

TEST(Config, ReadsALoneValueAsAList) {
  EXPECT_THAT(parse(R"({"eos": 2})").get<std::vector<int>>("eos"), ElementsAre(2));
}

TEST(Config, ReadsAWholeFloatAsAnInt) { EXPECT_EQ(parse(R"({"n": 1e3})").get<int>("n"), 1000); }

TEST(Config, TakesNullAsAbsent) {
  const Config config = parse(R"({"window": null, "heads": 9})");
  EXPECT_FALSE(config.contains("window"));
  EXPECT_EQ(config.find<int>("window"), std::nullopt);
  EXPECT_EQ(config.get("window", 7), 7);
  EXPECT_EQ(config.count("window", 7), 7);
  EXPECT_THAT(config.section("window").keys(), IsEmpty());
  EXPECT_THAT(config.keys(), ElementsAre("heads"));
}

TEST(Config, SectionOutlivesItsParent) {
  const Config text = parse(R"({"text": {"heads": 9}})").section("text");
  EXPECT_EQ(text.count("heads"), 9);
}

TEST(Config, ReadsInfinityAsPythonAndTransformersWriteIt) {
  const Config config = parse(R"({"bare": [-Infinity, 0.0, Infinity], "unused": NaN,
                                  "tagged": [0.0, {"__float__": "Infinity"}]})");
  EXPECT_THAT(config.get<std::vector<float>>("bare"), ElementsAre(-kInfinity, 0, kInfinity));
  EXPECT_THAT(config.get<std::vector<float>>("tagged"), ElementsAre(0, kInfinity));
}

TEST(Config, LeavesInfinityInAStringAlone) {
  const Config config = parse(R"({"NaN": "a \" Infinity \\", "limit": Infinity})");
  EXPECT_EQ(config.get<std::string>("NaN"), R"(a " Infinity \)");
  EXPECT_EQ(config.get<float>("limit"), kInfinity);
}

TEST(Config, LoadsAFileWithAByteOrderMarkAndCrlf) {
  const TempFolder folder;
  const auto file = folder.write("config.json", "\xEF\xBB\xBF{\r\n  \"heads\": 9\r\n}\r\n");
  EXPECT_EQ(Config::load(file).count("heads"), 9);
}

TEST(Config, NamesTheFileAndKeyAtFault) {
  const Config text = parse(R"({"text": {"heads": "nine", "eos": [1, true]}})").section("text");
  EXPECT_THAT([&] { text.get<int>("heads"); },
              fails_with(R"(config.json: text.heads must be a whole number, not "nine")"));
  EXPECT_THAT([&] { text.get<std::vector<int>>("eos"); }, fails_with("text.eos[1] must be"));
  EXPECT_THAT([&] { text.section("eos"); }, fails_with("must be an object, not a list"));
  EXPECT_THAT([&] { text.section("rope").count("theta"); },
              fails_with("config.json: text.rope.theta is missing"));
}

TEST(Config, RefusesNumbersThatDoNotFit) {
  const Config config =
      parse(R"({"zero": 0, "half": 0.5, "huge": 1e60, "endless": Infinity, "none": NaN})");
  EXPECT_THAT([&] { config.count("zero"); }, fails_with("zero must be from 1 to 16777216, not 0"));
  EXPECT_THAT([&] { config.get<int>("half"); }, fails_with("a whole number, not 0.5"));
  EXPECT_THAT([&] { config.get<int>("huge"); }, fails_with("huge must be from"));
  EXPECT_THAT([&] { config.get<float>("huge"); }, fails_with("huge must be from"));
  EXPECT_THAT([&] { config.get<int>("endless"); }, fails_with("not inf"));
  EXPECT_THAT([&] { config.get<float>("none"); }, fails_with("must be a number, not nan"));
}

TEST(Config, RefusesTextThatIsNoJsonObject) {
  EXPECT_THAT([] { parse(""); }, fails_with("config.json: is empty"));
  EXPECT_THAT([] { parse("[1]"); }, fails_with("must be a JSON object, not a list"));
  EXPECT_THAT([] { parse("{\n\"a\": 1,\n}"); }, fails_with("is not valid JSON", "line 3"));
  EXPECT_THAT([] { parse(R"({"a": "cut off \)"); }, fails_with("is not valid JSON"));
}

}  // namespace
}  // namespace stillframe
