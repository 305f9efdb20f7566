#include "engine/watch/watcher.h"

#include <algorithm>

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

void grow(MemoryBudget::Lease& lease, std::int64_t bytes, const MemoryBudget& budget,
          const char* option) {
  if (lease.try_grow_to(bytes)) return;
  const bool fits_alone = bytes <= budget.capacity();
  fail({.kind = fits_alone ? ErrorKind::kBusy : ErrorKind::kOutOfMemory,
        .cause =
            fmt::format("this watch needs {} of memory, and {} for watches", format_bytes(bytes),
                        fits_alone ? "others hold too much of what there is"
                                   : "there is only " + format_bytes(budget.capacity())),
        .remedies = {{"use a smaller stream"}, {"raise", option}}});
}

}  // namespace

Watcher::Watcher(Runner& runner, const feed::Feed& feed, const WatchOptions& options,
                 AlertRule* rule, EventOutbox& outbox, const WatchControl& control,
                 std::stop_token stop)
    : runner_(runner),
      feed_(feed),
      options_(options),
      rule_(rule),
      outbox_(outbox),
      control_(control),
      stop_(std::move(stop)),
      lease_(runner.watch_budget(Place::kHost)),
      device_lease_(runner.watch_budget(Place::kDevice)) {
  for (const std::string& question : options.when) {
    topics_.push_back({question, {options.threshold, kAnswerPause}});
  }
  if (topics_.empty()) topics_.push_back({std::nullopt, {options.threshold, kActivityPause}});
}

void Watcher::take(feed::Frame& frame) {
  if (!scene_) {
    open_scene(frame);
    if (rule_) look(frame, nullptr);
    return track(frame.time(), 0);
  }
  feed::MotionGate& gate = scene_->gate;
  const feed::Change change = gate.compare(frame.thumbnail());
  gate.observe(frame.thumbnail(), frame.time());
  still_samples_ = change.is_worth_a_look ? 0 : still_samples_ + 1;
  if (!rule_) topics_.front().probability = change.is_worth_a_look && !change.may_be_clock ? 1 : 0;

  if (change.is_worth_a_look) {
    look(frame, &change);
  } else if (rule_ && still_samples_ == kSamplesToRest && !scene_->planner->is_exact()) {
    // These answers may stand for hours, so they must not be reuse's approximation.
    const double last_change = picture_.time;
    look(frame, nullptr);
    picture_.time = last_change;  // The scene has been like this since then.
    track(last_change, 0);
  }
  track(frame.time(), static_cast<double>(std::ranges::count(change.cells, true)));
}

bool Watcher::is_idle() const {
  return still_samples_ >= kSamplesToRest &&
         std::ranges::all_of(topics_, &EventTracker::is_settled, &Topic::tracker);
}

bool Watcher::sees_change(feed::Frame& frame) const {
  return !is_idle() || scene_->gate.compare(frame.thumbnail()).is_worth_a_look;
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

// The first frame may still have the watch refused, and a refusal must come before any event.
void Watcher::warn(const Diagnostic& warning) {
  if (lease_.bytes() == 0) return early_warnings_.push_back(warning);
  outbox_.warn(warning);
}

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
  take_memory(frame.source_size());
  Scene scene{{frame.thumbnail(), frame.time()}, nullptr, {}};
  if (rule_) {
    scene.questions =
        std::make_unique<FrameQuestions>(runner_, frame.source_size(), rule_->probes(), stop_);
    scene.planner.emplace(scene.questions->shape());
  }
  scene_.emplace(std::move(scene));
  for (const Diagnostic& warning : std::exchange(early_warnings_, {})) outbox_.warn(warning);
  wait();
}

void Watcher::take_memory(Size source) {
  const MemoryPlan& memory = runner_.memory();
  const bool keeps_frames = options_.describe || options_.thumbnails;
  const WatchNeeds needs = watch_needs(
      memory, source, watched_slice(*runner_.model()->family, source),
      keeps_frames ? static_cast<int>(topics_.size()) : 0, feed_.end() ? memory.costs.threads : 1);
  grow(lease_, needs.on_host, runner_.watch_budget(Place::kHost), "watch_memory");
  grow(device_lease_, needs.on_device, runner_.watch_budget(Place::kDevice),
       "gpu_memory_utilization");
}

void Watcher::look(feed::Frame& frame, const feed::Change* change) {
  auto& [gate, questions, planner] = *scene_;
  gate.accept(frame.thumbnail());
  picture_ = {frame.time(), std::make_shared<const Image>(frame.picture())};
  if (!rule_) return;

  ++frames_encoded_;
  const Image input = resize(*picture_.image, questions->shape().pixels, Filter::kLanczos);
  if (change) {
    ask(input, planner->plan(input, *change, gate.noise()));
    if (planner->is_exact() || std::ranges::none_of(topics_, &Topic::is_in_doubt)) return;
  }
  ask(input, planner->plan_whole(input, gate.noise()));
}

void Watcher::ask(const Image& input, std::vector<int> patches) {
  const std::vector<double> probabilities =
      rule_->probabilities(scene_->questions->ask(input, std::move(patches)));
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
  const bool keeps_frames = options_.describe || options_.thumbnails;
  for (Topic& topic : topics_) {
    const EventTracker::Step step = topic.tracker.add(time, topic.probability);
    if (topic.tracker.is_yes() && keeps_frames && picture_.time == time) {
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
  outbox_.send({topic.question, topic.start, moment_at(event.end), event.probability},
               topic.frames);
  // A recording has no present to keep up with, and its events keep one order this way.
  if (!feed_.is_live()) outbox_.flush();
}

}  // namespace stillframe
