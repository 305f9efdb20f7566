#include "openai/reports.h"

#include <cmath>

#include "base/base64.h"

namespace stillframe::openai {
namespace {

Json timings_json(const Timings& timings) {
  const auto ms = [](Timings::Duration time) { return std::round(time.count() * 1000) / 1000; };
  return {{"queue", ms(timings.queue)},          {"media", ms(timings.media)},
          {"encoder", ms(timings.encoder)},      {"prune", ms(timings.prune)},
          {"prefill", ms(timings.prefill)},      {"first_token", ms(timings.first_token)},
          {"generation", ms(timings.generation)}};
}

}  // namespace

Json media_json(const MediaReport& media) {
  Json entry{{"kind", name_of(media.kind)},
             {"width", media.width},
             {"height", media.height},
             {"duration", media.duration},
             {"times", media.times},
             {"tokens", media.tokens},
             {"patches", media.patches},
             {"pruning", media.pruning ? Json{{"method", *media.pruning->method},
                                              {"rate", media.pruning->rate}}
                                       : Json()}};
  entry["reuse"] = media.reuse_threshold ? Json{{"threshold", *media.reuse_threshold}} : Json();
  if (media.kind == MediaKind::kVideo) {
    entry["changed_share"] = std::round(1e4 * media.patches_changed / media.patches) / 1e4;
    entry["patches_with_reuse"] = media.patches_with_reuse;
  }
  return entry;
}

Json extension_json(const Completion& completion, bool with_overlay) {
  Json media = Json::array();
  for (const MediaReport& report : completion.media) {
    Json entry = media_json(report);
    entry["tokens_kept"] = report.tokens_kept;
    entry["patches_encoded"] = report.patches_encoded;
    media.push_back(std::move(entry));
  }
  Json report{{"timings_ms", timings_json(completion.timings)},
              {"media", std::move(media)},
              {"kv_bytes", completion.kv_bytes},
              {"warnings", completion.warnings}};
  if (with_overlay && !completion.overlay_png.empty()) {
    report["overlay"] = "data:image/png;base64," + encode_base64(completion.overlay_png);
  }
  return report;
}

std::string inspection_json(const Inspection& inspection) {
  Json entry = media_json(inspection.media);
  entry["prompt_tokens"] = inspection.prompt_tokens;
  entry["warnings"] = inspection.warnings;
  return dump(entry);
}

}  // namespace stillframe::openai
