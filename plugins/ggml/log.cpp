#include "log.h"

#include <ggml.h>

#include <atomic>
#include <cstdio>

namespace stillframe::ggml {
namespace {

std::atomic<int> errors = 0;

void log(ggml_log_level level, const char* text, void* /*unused*/) {
  if (level != GGML_LOG_LEVEL_ERROR) return;
  ++errors;
  std::fputs(text, stderr);
}

}  // namespace

void take_over_log() { ggml_log_set(log, nullptr); }

int logged_errors() { return errors; }

}  // namespace stillframe::ggml
