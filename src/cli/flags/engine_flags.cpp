#include <CLI/CLI.hpp>

#include "cli/flags/checks.h"
#include "cli/flags/groups.h"
#include "stillframe/pruner.h"

namespace stillframe::cli {

void add_platform_plugin_flag(CLI::App& command, EngineOptions& options) {
  command
      .add_option_function<std::string>(
          "--platform-plugin",
          [&options](const std::string& file) { options.platform_plugin = file; },
          "A device's library, from outside the plugin folders")
      ->type_name("FILE");
}

EngineFlags::EngineFlags(CLI::App& command, EngineOptions& options) : options_(options) {
  command.option_defaults()->group("Engine");
  command.add_option("--device", options.device, "One that `stillframe platforms` lists")
      ->type_name("NAME")
      ->capture_default_str();
  add_platform_plugin_flag(command, options);
  command.add_option("--load-format", load_format_, "dummy is random weights, for benchmarks")
      ->check(CLI::IsMember({"auto", "safetensors", "dummy"}));
  command.add_option("--threads", options.threads, "By default, the cores allowed")
      ->check(positive());
  command.add_option("-q,--quantization", quantization_, "By default int8; none is float32")
      ->check(CLI::IsMember({"int8", "none"}));
  command.add_option("--dtype", dtype_, "Naming a type makes none the default quantization")
      ->check(CLI::IsMember({"auto", "float32", "float", "float16", "half", "bfloat16"}));
  command
      .add_option("--max-num-batched-tokens", options.max_num_batched_tokens, "Tokens to a step")
      ->capture_default_str()
      ->transform(amount("512 or 8K"))
      ->check(positive());

  // As the line is parsed, so that the other flags can name its method.
  command.add_option("--pruner-plugin", "Adds a pruning method, named after the file")
      ->type_name("FILE")
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
      ->each([](const std::string& file) { register_pruner_plugin(file); })
      ->group("Reuse and pruning");

  command.option_defaults()->group("Memory");
  add_size(command, "--max-memory", options.max_memory, "The limit on all memory");
  command
      .add_option("--gpu-memory-utilization", options.memory_utilization,
                  "The limit as a share of a GPU's memory, or of what is free")
      ->capture_default_str()
      ->check(number_that_is("in (0, 1]", [](double value) { return value > 0 && value <= 1; }));
}

void EngineFlags::finish() const {
  const bool quantized = quantization_ ? quantization_ == "int8" : dtype_ == "auto";
  options_.quantization = quantized ? Quantization::kInt8 : Quantization::kNone;
  if (load_format_ == "dummy") options_.load_format = LoadFormat::kDummy;
}

}  // namespace stillframe::cli
