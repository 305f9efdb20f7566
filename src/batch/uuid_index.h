#pragma once

#include <mutex>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "batch/input_file.h"
#include "stillframe/message.h"

namespace stillframe::batch {

/// Which lines send media under each uuid. A later line that has only the uuid takes the media from
/// the input file, so it does not matter what is cached, or which lines have run.
class UuidIndex {
 public:
  /// `input` must outlive this.
  explicit UuidIndex(const InputFile& input);

  /// Finds the last part before `line` that brought media under the uuid of `bare` and this salt.
  /// Any thread may call it.
  Media find(const InputLine& line, const Media& bare, std::string_view cache_salt) const;

 private:
  const InputFile& input_;
  std::unordered_map<Digest, std::vector<const InputLine*>, Digest::Hash> senders_;  // In order.
  mutable std::mutex parsing_;  // A line takes several times its size to parse.
};

}  // namespace stillframe::batch
