#pragma once

#include <stdexcept>

namespace stillframe {

/// A fault in what was asked for: a file, a model, an option or a prompt. `what()` is one line for
/// the user that names the cause. Whatever threw it stays usable.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace stillframe
