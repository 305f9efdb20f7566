#pragma once

// Readers for the settings that many families spell alike.

#include <optional>
#include <string>
#include <string_view>

#include "checkpoint/config.h"
#include "checkpoint/repository.h"
#include "media/resize.h"
#include "nn/self_attention.h"

namespace stillframe {

// Far above any published model's, and low enough that products of sizes fit an int.
inline constexpr int kMaxLayers = 1024;
inline constexpr int kMaxHeads = 1024;
inline constexpr int kMaxWidth = 1 << 16;
inline constexpr int kMaxTiles = 1024;

/// A file that the model may lack, in which case there are no settings.
Config load_optional(const Repository& repository, const std::string& file);

int read_count(const Config& config, std::string_view key, int most,
               std::optional<int> fallback = {});

double read_positive(const Config& config, std::string_view key, double fallback);

/// Among `defaults`, 0 heads for keys means as many as for queries, and a size of 0 an equal share
/// of the width.
nn::Heads read_heads(const Config& text, int width, nn::Heads defaults);

Activation read_activation(const Config& config, std::string_view key, const std::string& fallback);

/// Pillow's number under "resample".
Filter read_filter(const Config& config, Filter fallback);

struct ProcessorSettings {
  Config image;
  Config video;
};

/// Finds the settings in whichever files the model's version of transformers saved them.
ProcessorSettings load_processor_settings(const Repository& repository);

}  // namespace stillframe
