#include "engine/watch/watcher.h"

#include <algorithm>
#include <utility>

#include "engine/memory/watch_needs.h"
#include "media/resize.h"

namespace stillframe {
namespace {

/// After this many samples without change, a scene has come to rest.
constexpr int kSamplesToRest = 2;

/// How long the answer must be no for an event to end, in seconds. It is a little short of a whole
/// number, so that the samples' jitter does not decide. Movement has longer pauses than presence.
constexpr double kAnswerPause = 0.9;
constexpr double kActivityPause = 2.9;

/// An answer from reuse is checked on the whole frame if its odds have moved by the first factor,
/// and are within the second of the threshold's.
constexpr double kOddsThatMoved = 2.5;
constexpr double kOddsThatAreSure = 12;

}  // namespace

Watcher::Watcher(Runner& runner, const feed::Feed& feed, const WatchOptions& options,
                 AlertRule* rule, WatchLease& lease, EventOutbox& outbox,
                 const WatchControl& control, std::stop_token stop)
    : runner_(runner),
      feed_(feed),
      options_(options),
      rule_(rule),
      lease_(lease),
      outbox_(outbox),
      control_(control),
      stop_(std::move(stop)) {
  for (const std::string& question : options.when) {
    topics_.push_back({question, {options.threshold, kAnswerPause}});
  }
  if (topics_.empty()) topics_.push_back({std::nullopt, {options.threshold, kActivityPause}});
}

void Watcher::take(feed::Frame& frame) {
  if (const Size size = frame.coded_size(); size != std::exchange(leased_size_, size)) {
    lease_.grow_for(size, feed_.threads(), feed_.download_bytes());
  }
  if (!scene_) {
    open_scene(frame);
    if (rule_) look(frame, nullptr);
    return track(frame.time(), 0);
  }
  pass_time_until(frame.time());
  feed::MotionGate& gate = scene_->gate;
  const feed::Change change = gate.compare(frame.thumbnail());
  gate.observe(frame.thumbnail(), frame.time());
  if (!rule_) topics_.front().probability = change.is_worth_a_look && !change.may_be_clock ? 1 : 0;

  if (change.is_worth_a_look) {
    still_samples_ = 0;
    look(frame, &change);
  } else if (++still_samples_ == kSamplesToRest) {
    come_to_rest();
  }
  track(frame.time(), static_cast<double>(std::ranges::count(change.cells, true)));
}

// A screen recording sends no frames while it holds its picture, but the trackers need to hear that
// the answers have stood.
void Watcher::pass_time_until(double time) {
  const double interval = 1 / options_.fps;
  const double first = last_tracked_ + interval;
  const double last = time - interval;
  if (last - first < interval / 2) return;
  still_samples_ = std::max(still_samples_, kSamplesToRest);
  if (!rule_) topics_.front().probability = 0;
  come_to_rest();
  track(first, 0);
  track(last, 0);
}

// These answers may stand for hours, so they must not be reuse's approximation. If they differ from
// that, they have been true since the last change.
void Watcher::come_to_rest() {
  if (!rule_ || scene_->planner->is_exact()) return;
  ask(scene_->planner->plan_whole(input_, scene_->gate.noise()));
  track(picture_.time, 0);
}

bool Watcher::is_idle() const {
  return still_samples_ >= kSamplesToRest &&
         std::ranges::all_of(topics_, &EventTracker::is_settled, &Topic::tracker);
}

bool Watcher::sees_change(feed::Frame& frame) const {
  return !is_idle() || scene_->gate.compare(frame.thumbnail()).is_worth_a_look;
}

void Watcher::finish(double time) {
  if (scene_) pass_time_until(time);
}

void Watcher::interrupt(double time) {
  for (Topic& topic : topics_) {
    if (topic.tracker.finish(time)) send_end(topic);
    topic.frames = {};
    topic.probability = 0;
  }
  if (scene_ && rule_) encoder_work_ += scene_->questions->encoder_work();
  scene_.reset();
  still_samples_ = 0;
}

void Watcher::warn(const Diagnostic& warning) { outbox_.warn(warning); }

void Watcher::wait() {
  if (control_.on_progress) control_.on_progress({feed_.stats().time, feed_.end()});
}

WatchSummary Watcher::summary() const {
  const feed::FeedStats& stats = feed_.stats();
  const double start = options_.start.value_or(0);
  return {.source = feed_.name(),
          .start = moment_at(start),
          .duration = stats.time - start,
          .frames = stats.samples,
          .frames_encoded = frames_encoded_,
          .encoder_work = encoder_work_,
          .source_frames = stats.frames_read,
          .frames_decoded = stats.frames_decoded,
          .seconds_skipped = feed_.seconds_skipped()};
}

void Watcher::open_scene(feed::Frame& frame) {
  Scene scene{{frame.thumbnail(), frame.time()}, nullptr, {}};
  if (rule_) {
    scene.questions =
        std::make_unique<FrameQuestions>(runner_, frame.source_size(), rule_->probes(), stop_);
    scene.planner.emplace(scene.questions->shape());
  }
  scene_.emplace(std::move(scene));
}

void Watcher::look(feed::Frame& frame, const feed::Change* change) {
  auto& [gate, questions, planner] = *scene_;
  gate.accept(frame.thumbnail());
  picture_ = {frame.time(), std::make_shared<const Image>(frame.picture())};
  if (!rule_) return;

  ++frames_encoded_;
  input_ = resize(*picture_.image, questions->shape().pixels, Filter::kLanczos);
  if (change) {
    ask(planner->plan(input_, *change, gate.noise()));
    if (planner->is_exact() || std::ranges::none_of(topics_, &Topic::is_in_doubt)) return;
  }
  ask(planner->plan_whole(input_, gate.noise()));
}

void Watcher::ask(std::vector<int> patches) {
  const std::vector<double> probabilities =
      rule_->probabilities(scene_->questions->ask(input_, std::move(patches)));
  for (std::size_t i = 0; i < topics_.size(); ++i) {
    topics_[i].probability = probabilities[i];
    if (scene_->planner->is_exact()) topics_[i].exact_probability = probabilities[i];
  }
}

// Reused patches go on describing a subject that has left, and know nothing of one that has come.
// So reuse pulls an answer towards the last exact one, and may hold it on the wrong side.
bool Watcher::Topic::is_in_doubt() const {
  const auto odds_ratio = [&](double other) {
    const double ratio = probability * (1 - other) / (other * (1 - probability));
    return std::max(ratio, 1 / ratio);
  };
  return odds_ratio(exact_probability) > kOddsThatMoved &&
         odds_ratio(tracker.threshold()) < kOddsThatAreSure;
}

void Watcher::track(double time, double size_of_change) {
  last_tracked_ = std::max(last_tracked_, time);
  for (Topic& topic : topics_) {
    const EventTracker::Step step = topic.tracker.add(time, topic.probability);
    if (topic.tracker.is_yes() && keeps_frames(options_) && picture_.time == time) {
      topic.frames.add(picture_, rule_ ? topic.probability : size_of_change);
    }
    const EventTracker::Event& event = topic.tracker.event();
    if (step == EventTracker::Step::kStarted) {
      topic.start = moment_at(event.start);
      outbox_.send(EventStart{topic.question, topic.start, event.probability});
    } else if (step == EventTracker::Step::kEnded) {
      send_end(topic);
    }
    if (topic.tracker.is_settled() && !topic.tracker.is_yes()) topic.frames = {};
  }
  wait();
}

void Watcher::send_end(Topic& topic) {
  const EventTracker::Event& event = topic.tracker.event();
  // A pipe may have been found to be live only since the start.
  if (!topic.start.time_of_day) topic.start = moment_at(event.start);
  outbox_.send({topic.question, topic.start, topic.start.at(event.end), event.probability},
               topic.frames);
  // A recording has no present to keep up with, and its events keep one order this way.
  if (!feed_.is_live()) outbox_.flush();
}

}  // namespace stillframe
