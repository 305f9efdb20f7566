#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

struct pcre2_real_code_8;

namespace stillframe {

/// One regex step of a pre-tokenizer. It splits text before and after every match, like `Split`
/// with the behaviour "Isolated" in the `tokenizers` library. Thread-safe.
class Splitter {
 public:
  /// `pattern` is in Oniguruma's syntax, as in tokenizer.json. It is translated for PCRE2.
  explicit Splitter(std::string_view pattern);

  /// The matches and the text between them, in order. Each text must be valid UTF-8. Fails if the
  /// pattern backtracks so much that the time would not be linear.
  std::vector<std::string_view> split(std::span<const std::string_view> texts) const;

 private:
  std::shared_ptr<const pcre2_real_code_8> code_;
};

}  // namespace stillframe
