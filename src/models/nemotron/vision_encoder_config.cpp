#include <algorithm>
#include <cmath>
#include <set>

#include "models/nemotron/vision_encoder.h"
#include "models/settings.h"

namespace stillframe::nemotron {
namespace {

/// Later Nemotron models have the same model_type, so they are recognised by their extra keys.
void refuse_successors(const Config& model, const Config& vision, const Config& args) {
  constexpr std::string_view kComplaint = "belongs to a later model, which is not supported";
  if (args.contains("min_num_patches")) args.reject("min_num_patches", kComplaint);
  if (vision.contains("video_target_num_patches")) {
    vision.reject("video_target_num_patches", kComplaint);
  }
  if (vision.get("video_temporal_patch_size", 1) != 1) {
    vision.reject("video_temporal_patch_size", kComplaint);
  }
  if (model.get<std::string>("ps_version", "v2") != "v2") model.reject("ps_version", "must be v2");
}

/// RADIO has one class token, or one for each teacher that it was distilled from. Register tokens
/// pad them to the next multiple of register_multiple. This returns the total.
int read_class_tokens(const Config& args) {
  std::set<std::string> teachers;
  for (const Config& teacher : args.sections("teachers")) {
    teachers.insert(teacher.get<std::string>("name"));
  }
  const int count =
      args.get("cls_token_per_teacher", false) ? static_cast<int>(teachers.size()) : 1;
  if (args.get("register_multiple", 0) == 0) return count;
  const int multiple = read_count(args, "register_multiple", 1024);
  return count + multiple - count % multiple;
}

int read_merge_size(const Config& model, int patches_across) {
  const double merge = 1 / read_positive(model, "downsample_ratio", 0.5);
  if (merge != std::round(merge) || merge > 64 || std::fmod(patches_across, merge) != 0) {
    model.reject("downsample_ratio",
                 "must be 1 over a divisor, up to 64, of the patches across a tile");
  }
  return static_cast<int>(merge);
}

}  // namespace

VisionConfig VisionConfig::read(const Config& model) {
  const Config vision = model.section("vision_config");
  const Config args = vision.section("args");  // The arguments that RADIO was trained with.
  refuse_successors(model, vision, args);
  // The published config gives only a timm model name. A model of another size must give its sizes.
  constexpr std::string_view kHuge = "vit_huge_patch16_224";
  if (!vision.contains("hidden_size") && args.get<std::string>("model") != kHuge) {
    args.reject("model", fmt::format("must be {}", kHuge));
  }
  const int width = read_count(vision, "hidden_size", kMaxWidth, 1280);
  const int tile_size = read_count(model, "force_image_size", 4096, 512);
  const int patch_size = read_count(model, "patch_size", std::min(256, tile_size), 16);
  const int largest_side = read_count(args, "cpe_max_size", 4096, 2048);
  if (largest_side < patch_size) args.reject("cpe_max_size", "must hold a patch");
  return {.trunk = {.tile_size = tile_size,
                    .patch_size = patch_size,
                    .merge_size = read_merge_size(model, tile_size / patch_size),
                    .layers = read_count(vision, "num_hidden_layers", kMaxLayers, 32),
                    .width = width,
                    .mlp_width = 4 * width,
                    .heads = vit::read_heads(vision, width, 16),
                    .activation = Activation::kGelu,
                    .norm_epsilon = 1e-6F,
                    .pixel_scale = PixelScale::normalizing(model, "norm_mean", "norm_std"),
                    .class_tokens = read_class_tokens(args)},
          .table_side = largest_side / patch_size,
          .projector_width = read_count(model, "projector_hidden_size", kMaxWidth)};
}

}  // namespace stillframe::nemotron
