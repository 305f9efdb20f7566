#pragma once

#include <stdexcept>

#include "options/spelling.h"
#include "stillframe/error.h"

namespace stillframe::cli {

/// A command line that makes no sense, whatever the files and the model are.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// What is wrong with a flag's own value is wrong usage.
template <class Read>
void as_usage(const Read& read) try {
  read();
} catch (const Error& error) {
  throw UsageError(error.diagnostic().text(options::spell_as_flag));
}

}  // namespace stillframe::cli
