#pragma once

#include <optional>
#include <vector>

#include "engine/watch/alert_rule.h"
#include "engine/watch/event_outbox.h"
#include "engine/watch/event_tracker.h"
#include "engine/watch/frame_questions.h"
#include "engine/watch/patch_planner.h"
#include "engine/watch/watch_lease.h"
#include "feed/motion_gate.h"

namespace stillframe {

/// Takes a feed's samples, asks about those in which something has changed, and sends the events.
/// While nothing changes, the last answers stand.
class Watcher final : public feed::Viewer {
 public:
  /// `rule` is null if there are no questions. `stop` interrupts a question.
  Watcher(Runner& runner, const feed::Feed& feed, const WatchOptions& options, AlertRule* rule,
          WatchLease& lease, EventOutbox& outbox, const WatchControl& control,
          std::stop_token stop);

  void take(feed::Frame& frame) override;
  bool is_idle() const override;
  bool sees_change(feed::Frame& frame) const override;
  /// Ends the events that are open.
  void interrupt(double time) override;
  void warn(const Diagnostic& warning) override;
  void wait() override;

  /// For a source that has come to its end. Until then, its last frame has stood.
  void finish(double time);
  /// Call it after `interrupt`.
  WatchSummary summary() const;

 private:
  /// One question, or activity as such.
  struct Topic {
    std::optional<std::string> question;
    EventTracker tracker;
    EventFrames frames{};
    double probability = 0;
    double exact_probability = 0;  ///< Of the last frame that was encoded whole.
    Moment start{};

    bool is_in_doubt() const;
  };
  /// All that depends on the frames' size, and so is made anew when a camera comes back.
  struct Scene {
    feed::MotionGate gate;
    std::unique_ptr<FrameQuestions> questions;
    std::optional<PatchPlanner> planner;
  };

  void open_scene(feed::Frame& frame);
  void pass_time_until(double time);
  void come_to_rest();
  /// A null `change` has the whole frame encoded.
  void look(feed::Frame& frame, const feed::Change* change);
  void ask(std::vector<int> patches);
  void track(double time, double size_of_change);
  void send_end(Topic& topic);
  Moment moment_at(double time) const { return {time, feed_.time_of_day(time)}; }

  Runner& runner_;
  const feed::Feed& feed_;
  const WatchOptions& options_;
  AlertRule* rule_;
  WatchLease& lease_;
  EventOutbox& outbox_;
  const WatchControl& control_;
  std::stop_token stop_;

  Size leased_size_{};
  std::optional<Scene> scene_;
  std::vector<Topic> topics_;
  TimedPicture picture_{};  // The last that was looked at.
  Image input_{};           // The same, at the size that the model takes.
  double last_tracked_ = 0;
  int still_samples_ = 0;
  std::int64_t frames_encoded_ = 0;
  double encoder_work_ = 0;  // Of the scenes that have ended.
};

}  // namespace stillframe
