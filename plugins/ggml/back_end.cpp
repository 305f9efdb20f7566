#include "back_end.h"

#include "log.h"

// ggml's registry is not used, because it would start every back end's driver.
extern "C" ggml_backend_reg_t STILLFRAME_GGML_BACK_END();

namespace stillframe::ggml {

ggml_backend_reg_t back_end() {
  take_over_log();
  return STILLFRAME_GGML_BACK_END();
}

}  // namespace stillframe::ggml
