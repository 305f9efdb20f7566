#pragma once

#include <stdexcept>

namespace stillframe::cli {

/// A command line that makes no sense, whatever the files and the model are.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace stillframe::cli
