#pragma once

#include <stop_token>
#include <string>

#include "stillframe/progress.h"

namespace stillframe {

/// How a request is treated among others. None of it changes the answer.
struct RequestOptions {
  int priority = 0;          ///< The lowest goes first.
  std::string cache_salt{};  ///< Only requests with equal salts share cached work.
  /// Whether someone is watching the answer as it streams. Steps are then kept short.
  bool has_live_reader = true;
  std::stop_token stop{};  ///< Makes the request throw `Cancelled`, whatever its stage.
  ProgressCallback on_progress{};

  void report(const Progress& progress) const {
    if (on_progress) on_progress(progress);
  }
};

}  // namespace stillframe
