#pragma once

#include <string>

#include "cli/console.h"
#include "stillframe/stream.h"

namespace stillframe::cli {

/// Prints an answer as it comes, without the space that models put before their first word. A
/// model's reasoning goes to standard error, line by line.
class AnswerPrinter {
 public:
  explicit AnswerPrinter(Console& console) : console_(console) {}

  void print(const Delta& delta);

 private:
  Console& console_;
  std::string reasoning_;  // Its unfinished line.
  bool has_started_ = false;
};

/// Why an answer that ends with `kLength` did: "the answer was cut short by --max-tokens".
std::string why_cut_short(const Completion& completion, const SamplingOptions& sampling);

}  // namespace stillframe::cli
