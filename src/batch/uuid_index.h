#pragma once

#include <mutex>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "batch/input_file.h"
#include "openai/messages.h"

namespace stillframe::batch {

/// Which lines send media under each uuid. A later line that has only the uuid takes the media from
/// the input file, so it does not matter what is cached, or which lines have run.
class UuidIndex {
 public:
  /// `input` must outlive this.
  explicit UuidIndex(const InputFile& input);

  /// The last part before `line` with this uuid and salt. Any thread may call it.
  openai::MediaPart find(const InputLine& line, const openai::MediaPart& bare,
                         std::string_view cache_salt) const;

 private:
  const InputFile& input_;
  std::unordered_map<Digest, std::vector<const InputLine*>, Digest::Hash> senders_;  // In order.
  mutable std::mutex parsing_;  // A line takes several times its size to parse.
};

}  // namespace stillframe::batch
