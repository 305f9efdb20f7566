// Plays a source through a feed and a motion gate, with no model, and prints what it yields as
// JSON.
//
//     feed_driver SOURCE [OPTIONS_AS_JSON]

#include <iostream>
#include <nlohmann/json.hpp>
#include <numeric>

#include "feed/feed.h"
#include "feed/motion_gate.h"
#include "net/url.h"

namespace stillframe::feed {
namespace {

using nlohmann::json;

class Recorder final : public Viewer {
 public:
  /// Unless it `may_idle`, it is given every sample.
  explicit Recorder(bool may_idle) : may_idle_(may_idle) {}

  void take(Frame& frame) override {
    const Image& thumbnail = frame.thumbnail();
    if (!gate_) gate_.emplace(thumbnail, frame.time());
    const Change change = gate_->compare(thumbnail);
    gate_->observe(thumbnail, frame.time());
    if (change.is_worth_a_look) gate_->accept(thumbnail);
    is_still_ = !change.is_worth_a_look;
    samples.push_back({{"time", frame.time()},
                       {"changed", change.is_worth_a_look},
                       {"cells", std::ranges::count(change.cells, true)},
                       {"size", {frame.source_size().width, frame.source_size().height}},
                       {"sum", std::accumulate(thumbnail.rgb.begin(), thumbnail.rgb.end(), 0)}});
  }
  bool is_idle() const override { return may_idle_ && is_still_; }
  bool sees_change(Frame& frame) const override {
    return gate_->compare(frame.thumbnail()).is_worth_a_look;
  }
  void interrupt(double /*time*/) override { gate_.reset(); }
  void warn(const Diagnostic& warning) override { warnings.push_back(warning.text()); }
  void wait() override {}

  json samples = json::array();
  std::vector<std::string> warnings;

 private:
  bool may_idle_;
  bool is_still_ = false;
  std::optional<MotionGate> gate_;
};

json play(const std::string& word, const json& given) {
  FeedOptions options{.fps = given.value("fps", 1.0),
                      .keeps_gaps = given.value("keep_gaps", false),
                      .threads = given.value("threads", 1)};
  if (given.contains("live")) options.is_live = given["live"];
  if (given.contains("start")) options.range.start = given["start"];
  if (given.contains("end")) options.range.end = given["end"];
  Feed feed(net::is_url(word) ? Source(Address{word}) : Source(std::filesystem::path(word)),
            options);
  Recorder recorder(given.value("idle", true));
  feed.play(recorder);
  const FeedStats& stats = feed.stats();
  return {{"samples", recorder.samples}, {"warnings", recorder.warnings},   {"time", stats.time},
          {"read", stats.frames_read},   {"decoded", stats.frames_decoded}, {"due", stats.samples},
          {"live", feed.is_live()}};
}

}  // namespace
}  // namespace stillframe::feed

int main(int argc, char** argv) try {
  using nlohmann::json;
  std::cout << stillframe::feed::play(argv[1], argc > 2 ? json::parse(argv[2]) : json::object());
} catch (const std::exception& error) {
  std::cerr << error.what();
  return 1;
}
