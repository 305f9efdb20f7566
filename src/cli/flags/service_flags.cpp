#include <CLI/CLI.hpp>

#include "checkpoint/json.h"
#include "cli/flags/checks.h"
#include "cli/flags/groups.h"
#include "cli/flags/usage_error.h"
#include "engine/prompt/media_item.h"
#include "openai/sampling_fields.h"

namespace stillframe::cli {
namespace {

/// Either a count, or an object with a count and sizes.
MediaLimit read_limit(const Config& limits, MediaKind kind) {
  MediaLimit limit;
  const Config sizes = limits.has_section(name_of(kind)) ? limits.section(name_of(kind)) : Config();
  limit.count = limits.has_section(name_of(kind)) ? sizes.get("count", limit.count)
                                                  : limits.get(name_of(kind), limit.count);
  if (limit.count < 0) limits.reject(name_of(kind), "must be a count of 0 or more");
  for (const std::string& key : sizes.keys()) {
    if (key == "num_frames" && kind == MediaKind::kVideo) {
      limit.frames = sizes.count(key);
    } else if (key == "width" || key == "height") {
      limit.size = Size{sizes.count("width"), sizes.count("height")};
      check_pixel_limit("--limit-mm-per-prompt", *limit.size);
    } else if (key != "count") {
      sizes.reject(key, "is not known");
    }
  }
  return limit;
}

void add_seconds(CLI::App& command, const std::string& name, int& seconds,
                 const std::string& help) {
  command.add_option(name, seconds, help)
      ->type_name("SECONDS")
      ->capture_default_str()
      ->check(positive());
}

int in_seconds(std::chrono::seconds time) { return static_cast<int>(time.count()); }

}  // namespace

ServiceFlags::ServiceFlags(CLI::App& command, ServiceArguments& arguments)
    : arguments_(arguments),
      common_(command, arguments),
      engine_(command, arguments.engine),
      download_seconds_(in_seconds(arguments.service.access.download_timeout)) {
  add_memory_flags(command);

  EngineOptions& engine = arguments.engine;
  const CLI::Range count(1, 1 << 16);
  command.option_defaults()->group("Scheduling");
  command.add_option("--max-num-seqs", engine.max_num_seqs, "Answers under way at once")
      ->capture_default_str()
      ->check(count);
  command
      .add_option("--max-queued-requests", arguments.service.workload.queue_length,
                  "Requests in progress beyond those")
      ->capture_default_str()
      ->check(CLI::Range(0, 1 << 16));
  command
      .add_option("--long-prefill-token-threshold", long_prefill_, "Tokens of one prompt to a step")
      ->check(not_negative());
  command.add_option("--scheduling-policy", policy_, "priority lets a request name its own")
      ->check(CLI::IsMember({"fcfs", "priority"}));
  command.add_flag("--enable-prefix-caching,!--no-enable-prefix-caching",
                   engine.enable_prefix_caching, "On by default");
  add_request_flags(command);
}

void ServiceFlags::add_memory_flags(CLI::App& command) {
  EngineOptions& engine = arguments_.engine;
  command.option_defaults()->group("Memory");
  add_size(command, "--kv-cache-memory-bytes", engine.kv_cache_bytes, "For keys and values");
  add_size(command, "--media-memory", engine.media_bytes, "For media that is being worked on");
  command.add_option("--mm-processor-cache-gb", cache_gibibytes_, "For encoded media, in GiB")
      ->check(CLI::Range(0.0, 1e6));
  add_size(command, "--max-request-size", arguments_.service.workload.largest_body,
           "The largest body")
      ->default_str("128MiB")
      ->check(CLI::Range(kKibibyte, kGibibyte));
  command
      .add_option(
          "--limit-mm-per-prompt", limits_,
          R"({"image": 4, "video": {"count": 1, "num_frames": 32, "width": 640, "height": 360}})")
      ->type_name("JSON");
  command.add_flag("--language-model-only,!--no-language-model-only", is_text_only_,
                   "Allow no media");
}

void ServiceFlags::add_request_flags(CLI::App& command) {
  service::ServiceOptions& service = arguments_.service;
  command.option_defaults()->group("Requests");
  command.add_option("--served-model-name", service.model_names, "The names that requests may use");
  command
      .add_option("--generation-config", generation_config_,
                  "auto takes sampling defaults from the model")
      ->check(CLI::IsMember({"auto", "vllm"}));
  command
      .add_option("--override-generation-config", generation_overrides_, R"({"temperature": 0})")
      ->type_name("JSON");
  command.add_option("--max-logprobs", service.max_logprobs)
      ->capture_default_str()
      ->check(not_negative());
  command.add_flag("--enable-prompt-tokens-details,!--no-enable-prompt-tokens-details",
                   service.reports_cached_tokens, "Report cached tokens in usage");
  command.add_flag("--trust-request-mm-kwargs,!--no-trust-request-mm-kwargs",
                   service.trusts_media_kwargs,
                   "Whether a request may set its own media options; on by default");
  command.add_option("--seed", service.seed, "Makes the sampling of a whole run repeatable");

  command
      .add_option("--allowed-local-media-path", local_folder_,
                  "The folder that file: URLs may name")
      ->type_name("FOLDER");
  command.add_option("--allowed-media-domains", domains_,
                     "The only hosts and ranges to fetch from; by default any public address");
  add_size(command, "--max-download-size", service.access.largest_download, "Of one image or video")
      ->default_str("256MiB");
  add_seconds(command, "--download-timeout", download_seconds_, "For one image or video");
}

void ServiceFlags::finish(const std::vector<std::string>& words) const {
  if (words.size() > 1) throw UsageError("give one model, not " + words[0] + " and " + words[1]);
  if (!words.empty()) arguments_.model.model = words.front();
  common_.finish();
  engine_.finish();

  EngineOptions& engine = arguments_.engine;
  if (cache_gibibytes_) engine.encoder_cache_bytes = std::llround(*cache_gibibytes_ * kGibibyte);
  if (long_prefill_ > 0) engine.long_prefill_token_threshold = long_prefill_;

  service::ServiceOptions& service = arguments_.service;
  if (service.model_names.empty()) service.model_names = {arguments_.model.model};
  service.has_priorities = policy_ == "priority";
  service.uses_generation_config = generation_config_ == "auto";
  service.workload.media = arguments_.media;
  as_usage([&] {
    service.generation_overrides =
        Config::parse(generation_overrides_, "--override-generation-config");
    for (const std::string& key : service.generation_overrides.keys()) {
      if (openai::is_sampling_default(key)) continue;
      arguments_.warnings.push_back(
          fmt::format("--override-generation-config: {} is not known, and was ignored", key));
    }
    const Config limits = Config::parse(limits_, "--limit-mm-per-prompt");
    for (const std::string& key : limits.keys()) {
      if (key != "image" && key != "video" && key != "audio") limits.reject(key, "is not known");
    }
    service.workload.images = read_limit(limits, MediaKind::kImage);
    service.workload.videos = read_limit(limits, MediaKind::kVideo);
    if (is_text_only_) service.workload.images.count = service.workload.videos.count = 0;
    finish_access();
  });
}

void ServiceFlags::finish_access() const {
  service::MediaAccess& access = arguments_.service.access;
  access.addresses = service::AddressRules(domains_);
  access.download_timeout = std::chrono::seconds(download_seconds_);
  if (local_folder_.empty()) return;
  if (std::error_code ignored; !std::filesystem::is_directory(local_folder_, ignored)) {
    fail("--allowed-local-media-path: {} is not a folder", local_folder_);
  }
  access.local_folder = std::filesystem::canonical(local_folder_);
}

ListeningFlags::ListeningFlags(CLI::App& command, ServeArguments& arguments)
    : arguments_(arguments),
      idle_seconds_(in_seconds(arguments.listening.idle_timeout)),
      stall_seconds_(in_seconds(arguments.routing.stall_timeout)),
      shutdown_seconds_(in_seconds(arguments.shutdown_timeout)) {
  server::Access& access = arguments.routing.access;
  command.option_defaults()->group("Server");
  command.add_option("--host", arguments.listening.host, "0.0.0.0 listens for other machines too")
      ->capture_default_str();
  command.add_option("--port", arguments.listening.port, "0 takes any that is free")
      ->capture_default_str()
      ->check(CLI::Range(0, 65535));
  command.add_option("--api-key", access.api_keys,
                     "The keys that clients may use; also VLLM_API_KEY");
  command.add_flag("--public-metrics", access.public_metrics, "Serve /metrics without a key");
  command.add_option("--allowed-origins", origins_, R"(Other sites whose pages may call: ["*"])")
      ->type_name("JSON");
  add_seconds(command, "--idle-timeout", idle_seconds_, "How long a client may keep silent");
  add_seconds(command, "--stall-timeout", stall_seconds_, "When a stuck engine fails /health");
  add_seconds(command, "--shutdown-timeout", shutdown_seconds_,
              "How long SIGTERM waits for requests");
}

void ListeningFlags::finish() const {
  server::Access& access = arguments_.routing.access;
  if (const char* key = std::getenv("VLLM_API_KEY"); key && *key && access.api_keys.empty()) {
    access.api_keys = {key};
  }
  const std::string& host = arguments_.listening.host;
  access.is_local = host == "localhost" || host == "::1" || host.starts_with("127.");
  // An unset variable in a script must not leave the server open.
  if (std::ranges::count(access.api_keys, "") > 0) throw UsageError("--api-key: is empty");
  as_usage([&] {
    constexpr const char* kFlag = "--allowed-origins";
    const nlohmann::json list = parse_json(origins_, kFlag);
    access.origins = Config({{kFlag, list}}, "").get<std::vector<std::string>>(kFlag);
  });
  arguments_.listening.idle_timeout = std::chrono::seconds(idle_seconds_);
  arguments_.routing.stall_timeout = std::chrono::seconds(stall_seconds_);
  arguments_.shutdown_timeout = std::chrono::seconds(shutdown_seconds_);
}

}  // namespace stillframe::cli
