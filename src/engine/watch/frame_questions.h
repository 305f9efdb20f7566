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

/// Puts the same yes-or-no questions to one frame after another. They share one encode and one
/// prefill of each frame, and the patch cache lives as long as this object.
class FrameQuestions {
 public:
  /// `prompts` are the whole texts that follow the picture. Refuses one that is too long.
  FrameQuestions(Runner& runner, Size source, std::span<const std::string> prompts,
                 std::stop_token stop);
  FrameQuestions(const FrameQuestions&) = delete;
  FrameQuestions& operator=(const FrameQuestions&) = delete;
  ~FrameQuestions();

  const SliceShape& shape() const { return shape_; }

  /// For each prompt, the log-odds of "yes" against "no". `picture` has the size of `shape`. If
  /// `patches` are given, only those are encoded, and the first time they must be all.
  std::vector<double> ask(Image picture, std::optional<std::vector<int>> patches = {});

  /// The vision encoder's work so far, in whole frames.
  double encoder_work() const { return static_cast<double>(patches_encoded_) / shape_.patches(); }

 private:
  std::shared_ptr<MediaEmbeddings> encode(Image picture, std::optional<std::vector<int>> patches);
  void score(std::span<const Sequence> sequences, std::span<double> log_odds);
  void forget_pages();

  Runner& runner_;
  std::stop_token stop_;
  SliceShape shape_;
  std::vector<Placement> prompts_;
  std::vector<TokenId> yes_;  // Each spelling: "Yes", " yes" and so on.
  std::vector<TokenId> no_;
  Digest salt_;  // Its own, so that the questions share pages even with the prefix cache off.
  std::int64_t frames_ = 0;
  std::int64_t patches_encoded_ = 0;
  std::vector<Digest> page_keys_;  // Of the frame under way.
  std::shared_ptr<PatchCache> cache_;
};

}  // namespace stillframe
