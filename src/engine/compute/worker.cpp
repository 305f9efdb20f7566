#include "engine/compute/worker.h"

#include <algorithm>

#include "base/cancellation.h"

namespace stillframe {
namespace {

/// The most that the vision encoder may add between two tokens of an answer.
constexpr std::chrono::milliseconds kLongestEncoderTurn{60};

}  // namespace

Worker::Worker(const Network& network, const StackCosts& decoder_costs, Platform& platform,
               StepLimits limits, std::int64_t decoder_bytes)
    : platform_(platform),
      decoder_bytes_(decoder_bytes),
      encoder_(*network.encoder, platform),
      loop_(*network.decoder, decoder_costs, platform, limits),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

void Worker::start(Encoding encoding, JobLink link) {
  const std::scoped_lock lock(mutex_);
  new_encodings_.emplace_back(std::move(encoding), std::move(link));
  arrived_.notify_one();
}

void Worker::start(Generation generation, JobLink link) {
  const std::scoped_lock lock(mutex_);
  new_generations_.emplace_back(std::move(generation), std::move(link));
  arrived_.notify_one();
}

WorkerStats Worker::stats() const {
  const std::scoped_lock lock(mutex_);
  return {scheduler_stats_, since_progress_ ? since_progress_->elapsed() : Duration()};
}

void Worker::run(const std::stop_token& stop) {
  platform_.set_interlude([this] { interlude(); });
  while (true) {
    take_arrivals();
    encoder_.sweep();
    platform_.limit_workspace(decoder_bytes_ + encoder_.activation_bytes());
    if (!encoder_.idle()) {
      encoder_turn_ = {};
      encoder_.encode_next_slice();
    } else if (!loop_.idle()) {
      step();
    } else {
      std::unique_lock lock(mutex_);
      since_progress_.reset();
      const auto has_work = [&] { return !new_encodings_.empty() || !new_generations_.empty(); };
      if (!arrived_.wait(lock, stop, has_work)) break;
    }
  }
  platform_.set_interlude({});
}

void Worker::take_arrivals() {
  const std::scoped_lock lock(mutex_);
  since_progress_.emplace();
  for (auto& [encoding, link] : std::exchange(new_encodings_, {})) {
    encoder_.add(std::move(encoding), std::move(link));
  }
  for (auto& [generation, link] : std::exchange(new_generations_, {})) {
    loop_.add(std::move(generation), std::move(link));
  }
}

void Worker::interlude() {
  if (is_stepping_) {
    publish();
    if (loop_.step_is_abandoned()) throw Cancelled();
    return;
  }
  take_arrivals();
  encoder_.sweep();
  owed_to_encoder_ =
      std::max<Duration>(owed_to_encoder_ - encoder_turn_.lap(), -kLongestEncoderTurn);
  if (loop_.idle()) owed_to_encoder_ = {};
  while (!loop_.idle() && owed_to_encoder_ <= Duration()) {
    step();
    owed_to_encoder_ += encoder_turn_.lap();
  }
  if (loop_.is_streaming())
    owed_to_encoder_ = std::min<Duration>(owed_to_encoder_, kLongestEncoderTurn);
}

void Worker::step() {
  is_stepping_ = true;
  const std::vector<StepLoop::Ending> endings = loop_.step();
  is_stepping_ = false;
  publish();  // First, so that nobody who has an answer still finds its request counted.
  for (const auto& [link, failure] : endings) link.end(failure);
}

void Worker::publish() {
  const std::scoped_lock lock(mutex_);
  since_progress_.emplace();
  scheduler_stats_ = loop_.stats();
}

}  // namespace stillframe
