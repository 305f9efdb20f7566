#include "back_end.h"

// ggml's registry is not used, because it would start every back end's driver.
extern "C" ggml_backend_reg_t STILLFRAME_GGML_BACK_END();

namespace stillframe::ggml {

ggml_backend_reg_t back_end() {
  // ggml describes each device on standard error. Its failures also come back as results.
  ggml_log_set([](ggml_log_level, const char*, void*) {}, nullptr);
  return STILLFRAME_GGML_BACK_END();
}

}  // namespace stillframe::ggml
