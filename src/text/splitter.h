#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

struct pcre2_real_code_8;

namespace stillframe {

/// Cuts text before and after every match of a regular expression. Safe to share between threads.
class Splitter {
 public:
  /// `pattern` is written for Oniguruma, as in tokenizer.json.
  explicit Splitter(std::string_view pattern);

  /// The matches and what lies between them, in order. Each text must be valid UTF-8.
  /// Takes linear time, and refuses a text on which the pattern would need more.
  std::vector<std::string_view> split(std::span<const std::string_view> texts) const;

 private:
  std::shared_ptr<const pcre2_real_code_8> code_;
};

}  // namespace stillframe
