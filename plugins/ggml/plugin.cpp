// The C boundary: handles and errors are translated here, and nothing else happens.

#include "stillframe/plugin.h"

#include <exception>
#include <functional>
#include <string>

#include "activation.h"
#include "back_end.h"
#include "linear.h"
#include "logits.h"
#include "recurrent.h"
#include "rows.h"
#include "tensors.h"
#include "weights.h"

struct StillframeDevice : stillframe::ggml::Device {
  using Device::Device;
};

namespace stillframe::ggml {
namespace {

StillframeError catching(const auto& work) noexcept {
  thread_local std::string message;
  try {
    work();
    return nullptr;
  } catch (const std::exception& error) {
    message = error.what();
    return message.c_str();
  }
}

/// Wraps `Function`, which may throw, as a C function for the table.
template <auto Function, class... Arguments>
StillframeError guarded(Arguments... arguments) noexcept {
  return catching([&] { Function(arguments...); });
}

/// Likewise for an operation that works on the device's graph.
template <auto Operation, class Call, class... Rest>
StillframeError on_graph(StillframeDevice* device, const Call* call, Rest... rest) noexcept {
  return catching([&] { Operation(device->graph, *call, rest...); });
}

template <class Object>
void release(StillframeDevice* /*device*/, Object* object) noexcept {
  delete object;
}

void open(const StillframeOpenOptions* options, StillframeDevice** device,
          StillframeDeviceInfo* info) {
  auto opened = std::make_unique<StillframeDevice>(find_device(back_end()), *options);
  opened->describe(*info);
  *device = opened.release();
}

template <class Call>
std::size_t size_if(const void* arguments, const auto& accepts) {
  return accepts(*static_cast<const Call*>(arguments)) ? sizeof(Call) : 0;
}

/// ggml's back ends all have the simplest operations, so they are asked only about the others.
std::size_t supports(StillframeDevice* device, std::int32_t operation, const void* arguments) {
  const auto ask = [&](auto question) { return std::bind_front(question, std::ref(*device)); };
  const auto has_activation = [&](const auto& call) {
    return can_activate(*device, call.activation);
  };
  switch (operation) {
    case STILLFRAME_PACK:
      return size_if<StillframePack>(arguments, ask(can_pack));
    case STILLFRAME_LINEAR:
      return size_if<StillframeLinear>(arguments, has_activation);
    case STILLFRAME_ELEMENTWISE:
      return size_if<StillframeElementwise>(arguments, has_activation);
    case STILLFRAME_ROUTED_EXPERTS:
      return size_if<StillframeRoutedExperts>(arguments, ask(can_route));
    case STILLFRAME_MAKE_KV_STORE:
      return sizeof(StillframeKvShape);
    case STILLFRAME_WRITE_KV:
      return sizeof(StillframeWriteKv);
    case STILLFRAME_ATTEND:
      return sizeof(StillframeAttend);
    case STILLFRAME_MAKE_STATE_STORE:
      return size_if<StillframeStateShape>(arguments, can_keep);
    case STILLFRAME_SCAN:
      return can_scan(*device) ? sizeof(StillframeScan) : 0;
    case STILLFRAME_DELTA_RULE:
      return size_if<StillframeDeltaRule>(arguments, ask(can_run_delta_rule));
    case STILLFRAME_NORMALIZE:
      return size_if<StillframeNormalize>(arguments, [](const auto& call) {
        return call.kind == STILLFRAME_RMS_NORM || call.kind == STILLFRAME_LAYER_NORM;
      });
    case STILLFRAME_ROTATE:
      return sizeof(StillframeRotate);
    case STILLFRAME_COPY_ROWS:
      return sizeof(StillframeCopyRows);
    case STILLFRAME_ADD:
      return sizeof(StillframeAdd);
    case STILLFRAME_EMBED:
      return size_if<StillframeEmbed>(arguments, ask(can_embed));
    case STILLFRAME_SQUARED_NORMS:
      return sizeof(StillframeSquaredNorms);
    case STILLFRAME_TOP_LOGITS:
      return size_if<StillframeTopLogits>(arguments, ask(can_find_top));
    default:
      return 0;
  }
}

void allocate(StillframeDevice* device, std::int64_t count, StillframeMemory** memory) {
  *memory =
      new StillframeMemory{device->graph.workspace().take(count * sizeof(float)), GGML_TYPE_F32};
}

void allocate_lasting(StillframeDevice* device, std::int64_t count, StillframeMemory** memory) {
  *memory = new StillframeMemory{device->lasting.take(count * sizeof(ggml_fp16_t)), GGML_TYPE_F16};
}

void new_matrix(StillframeDevice* device, const StillframePack* source, StillframeMatrix** matrix) {
  *matrix = new StillframeMatrix(pack(*device, *source));
}

void new_kv_store(StillframeDevice* device, const StillframeKvShape* shape,
                  StillframeKvStore** store) {
  const std::int64_t half = kv_bytes(*shape) / 2;
  *store = new StillframeKvStore{*shape, device->take_store(half), device->take_store(half)};
}

void new_state_store(StillframeDevice* device, const StillframeStateShape* shape,
                     StillframeStateStore** store) {
  *store = new StillframeStateStore(make_state_store(*device, *shape));
}

void attend(StillframeDevice* device, const StillframeAttend* call) {
  device->attention.attend(*call);
}

void run(StillframeDevice* device) { device->graph.run(); }

constexpr StillframePlatform kPlatform{
    .size = sizeof(StillframePlatform),
    .find_device = [] { return catching([] { find_device(back_end()); }); },
    .open = guarded<open>,
    .close = [](StillframeDevice* device) { delete device; },
    .supports = supports,
    .allocate = guarded<allocate>,
    .release = release,
    .upload = on_graph<upload>,
    .download = on_graph<download>,
    .packed_bytes = [](StillframeDevice* device,
                       const StillframePack* source) { return packed_bytes(*device, *source); },
    .pack = guarded<new_matrix>,
    .release_matrix = release,
    .linear = on_graph<linear>,
    .kv_bytes = [](StillframeDevice*, const StillframeKvShape* shape) { return kv_bytes(*shape); },
    .make_kv_store = guarded<new_kv_store>,
    .release_kv_store = release,
    .write_kv = on_graph<write_kv>,
    .attend = guarded<attend>,
    .normalize = on_graph<normalize>,
    .rotate = on_graph<rotate>,
    .copy_rows = on_graph<copy_rows>,
    .add = on_graph<add>,
    .limit_workspace = [](StillframeDevice* device, std::int64_t bytes) { device->trim(bytes); },
    .state_bytes = [](StillframeDevice*,
                      const StillframeStateShape* shape) { return state_bytes(*shape); },
    .make_state_store = guarded<new_state_store>,
    .release_state_store = release,
    .scan = on_graph<scan>,
    .begin_step = nullptr,  // Operations are recorded at all times.
    .end_step = guarded<run>,
    .synchronize = guarded<run>,
    .allocate_lasting = guarded<allocate_lasting>,
    .embed = on_graph<embed>,
    .squared_norms = on_graph<squared_norms>,
    .top_logits = on_graph<top_logits>,
    .elementwise = on_graph<elementwise>,
    .routed_experts = on_graph<routed_experts>,
    .delta_rule = on_graph<delta_rule>,
};

constexpr StillframePlugin kPlugin{.size = sizeof(StillframePlugin),
                                   .major = STILLFRAME_PLUGIN_MAJOR,
                                   .minor = STILLFRAME_PLUGIN_MINOR,
                                   .platform = &kPlatform,
                                   .pruner = nullptr};

}  // namespace
}  // namespace stillframe::ggml

const StillframePlugin* stillframe_plugin() { return &stillframe::ggml::kPlugin; }
