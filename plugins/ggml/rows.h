#pragma once

// The operations on plain tensors.

#include "device.h"

namespace stillframe::ggml {

void normalize(Graph& graph, const StillframeNormalize& call);
void rotate(Graph& graph, const StillframeRotate& call);
void copy_rows(Graph& graph, const StillframeCopyRows& call);
void add(Graph& graph, const StillframeAdd& call);
void elementwise(Graph& graph, const StillframeElementwise& call);
/// A device may bound a tensor's size, and a large vocabulary's table then stays on the host.
bool can_embed(Device& device, const StillframeEmbed& call);
void embed(Graph& graph, const StillframeEmbed& call);
void squared_norms(Graph& graph, const StillframeSquaredNorms& call);

}  // namespace stillframe::ggml
