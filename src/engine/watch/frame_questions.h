#pragma once

#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "engine/compute/jobs.h"
#include "engine/runner.h"

namespace stillframe {

/// Something to ask about a picture that has one number for an answer.
struct Probe {
  std::string prompt;  ///< The whole text that follows the picture.
  /// If this is empty, the number is the log-odds of "yes" against "no". Otherwise it is the
  /// log-probability that an answer which starts with `opening` goes on with this.
  std::string continuation{};
  std::string opening{};

  bool operator==(const Probe&) const = default;
};

/// Puts the same questions to one frame after another. They share one encode and one
/// prefill of each frame, and the patch cache lives as long as this object.
class FrameQuestions {
 public:
  /// Refuses a prompt that is too long.
  FrameQuestions(Runner& runner, Size source, std::span<const Probe> probes, std::stop_token stop);
  FrameQuestions(const FrameQuestions&) = delete;
  FrameQuestions& operator=(const FrameQuestions&) = delete;
  ~FrameQuestions();

  const SliceShape& shape() const { return shape_; }

  /// The number for each probe. `picture` has the size of `shape`. If
  /// `patches` are given, only those are encoded, and the first time they must be all.
  std::vector<double> ask(Image picture, std::optional<std::vector<int>> patches = {});

  /// The vision encoder's work so far, in whole frames.
  double encoder_work() const { return static_cast<double>(patches_encoded_) / shape_.patches(); }

 private:
  struct Question {
    Placement prompt;
    std::vector<TokenId> continuation;
  };

  Question lay_out(Size source, const Probe& probe) const;
  std::shared_ptr<MediaEmbeddings> encode(Image picture, std::optional<std::vector<int>> patches);
  /// Runs the questions from `first` up to `end` side by side.
  void score(std::size_t first, std::size_t end, const SequenceMedia& media,
             std::span<double> numbers);
  void forget_pages();

  Runner& runner_;
  std::stop_token stop_;
  SliceShape shape_;
  std::vector<Question> questions_;
  std::vector<TokenId> yes_;  // Each spelling: "Yes", " yes" and so on.
  std::vector<TokenId> no_;
  Digest salt_;  // Its own, so that the questions share pages even with the prefix cache off.
  std::int64_t frames_ = 0;
  std::int64_t patches_encoded_ = 0;
  std::vector<Digest> page_keys_;  // Of the frame under way.
  std::shared_ptr<PatchCache> cache_;
};

}  // namespace stillframe
