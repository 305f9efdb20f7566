#pragma once

#include <string>
#include <string_view>

namespace stillframe {

/// `bytes` with each invalid sequence replaced by U+FFFD.
std::string to_valid_utf8(std::string_view bytes);

/// Turns the bytes of generated tokens into valid text, holding back a character until it is whole.
class Utf8Stream {
 public:
  std::string push(std::string_view bytes);
  /// What is still held back, at the end of the stream.
  std::string flush();

 private:
  std::string pending_;
};

}  // namespace stillframe
