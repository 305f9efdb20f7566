#include "options/vllm.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "options/option.h"

namespace stillframe::options {
namespace {

// clang-format off
constexpr auto kIgnored = std::to_array<IgnoredOption>({
    {"async_scheduling", false}, {"disable_cascade_attn", false},
    {"disable_chunked_mm_input", false}, {"disable_custom_all_reduce", false},
    {"disable_fastapi_docs", false}, {"disable_frontend_multiprocessing", false},
    {"disable_log_requests", false}, {"disable_log_stats", false},
    {"disable_mm_preprocessor_cache", false}, {"disable_uvicorn_access_log", false},
    {"enable_auto_tool_choice", false},
    {"enable_chunked_prefill", false}, {"enable_log_requests", false},
    {"enable_request_id_headers", false}, {"enable_server_load_tracking", false},
    {"enforce_eager", false}, {"skip_mm_profiling", false}, {"trust_remote_code", false},
    {"use_tqdm_on_load", false},

    {"api_server_count"}, {"attention_backend"}, {"block_size"},
    {"compilation_config", true, "", "-cc"}, {"distributed_executor_backend"},
    {"max_cudagraph_capture_size"}, {"max_log_len"}, {"max_parallel_loading_workers"},
    {"max_seq_len_to_capture"}, {"mm_encoder_attn_backend"}, {"mm_encoder_tp_mode"},
    {"mm_processor_cache_type"}, {"num_scheduler_steps"}, {"optimization_level", true, "", "-O"},
    {"prefix_caching_hash_algo"}, {"swap_space"}, {"tool_call_parser"}, {"uvicorn_log_level"},

    {"tensor_parallel_size", true, "1", "-tp"}, {"pipeline_parallel_size", true, "1", "-pp"},
    {"data_parallel_size", true, "1", "-dp"}, {"kv_cache_dtype", true, "auto"},
    {"cpu_offload_gb", true, "0"}, {"task", true, "auto|generate"},
    {"runner", true, "auto|generate"}, {"tokenizer_mode", true, "auto|hf|slow"},
    {"guided_decoding_backend", true, "auto|xgrammar"},
    {"chat_template_content_format", true, "auto|openai"}});
// clang-format on

}  // namespace

std::span<const IgnoredOption> ignored_options() { return kIgnored; }

const IgnoredOption* find_ignored_option(std::string_view name) {
  // vLLM keeps adding kinds of parallelism, and a size of 1 turns each of them off.
  if (name.ends_with("_parallel_size")) name = "tensor_parallel_size";
  const auto* const found = std::ranges::find_if(kIgnored, [&](const IgnoredOption& option) {
    return option.name == name || (!name.empty() && option.short_flag == name);
  });
  return found == kIgnored.end() ? nullptr : found;
}

void refuse_unknown_option(const std::string& spelled, const std::string& suggestion) {
  if (spelled.find("lora") != std::string::npos) {
    fail({.cause = spelled + ": LoRA adapters cannot be switched while the model runs",
          .remedies = {{"merge one as it loads, with", "lora"}},
          .part = spelled});
  }
  fail({.kind = ErrorKind::kNotFound,
        .cause = spelled + " is not an option of this command" + suggestion,
        .part = spelled});
}

void check_vllm_option(std::string_view name, const std::string& spelled,
                       const nlohmann::json& value) {
  const IgnoredOption* const option = find_ignored_option(name);
  if (option == nullptr) refuse_unknown_option(spelled);
  if (option->values.empty()) return;
  const std::string text = value.is_string()   ? value.get<std::string>()
                           : value.is_number() ? fmt::format("{}", value.get<double>())
                                               : value.dump();
  if (is_one_of(text, option->values)) return;
  fail({.cause =
            fmt::format("{} {} is not supported; it can only be {}", spelled, text, option->values),
        .part = spelled});
}

}  // namespace stillframe::options
