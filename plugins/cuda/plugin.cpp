// The C boundary: handles, views and errors are translated here, and nothing else happens.

#include "stillframe/plugin.h"

#include <exception>
#include <string>

#include "context.h"
#include "cublas.h"
#include "experts.h"
#include "linear.h"
#include "logits.h"
#include "paged_attention.h"
#include "recurrent.h"
#include "weights.h"

namespace cuda = stillframe::cuda;

struct StillframeDevice {
  explicit StillframeDevice(int threads) : packer(context, threads) {}

  cuda::Context context;
  cuda::Cublas cublas{context};
  cuda::PagedAttention attention{context};
  cuda::WeightPacker packer;
  std::string description = "bfloat16, " + context.card.name;
};

/// One of the two owns the memory.
struct StillframeMemory {
  cuda::Pool::Lease pooled{};
  cuda::CardMemory lasting{};

  cuda::Bf16* data() const {
    return static_cast<cuda::Bf16*>(lasting ? lasting.get() : pooled.as<void>());
  }
};

struct StillframeMatrix : cuda::Weights {};
struct StillframeKvStore : cuda::KvStore {};
struct StillframeStateStore : cuda::StateStore {};

namespace stillframe::cuda {
namespace {

StillframeError catching(auto work) noexcept {
  thread_local std::string message;
  try {
    work();
    return nullptr;
  } catch (const std::exception& error) {
    message = error.what();
    return message.c_str();
  }
}

/// Selects the card first, because CUDA's current device is per thread and any thread may call.
StillframeError on_card(auto work) noexcept {
  return catching([&] {
    check(cudaSetDevice(kCardIndex), "use the card");
    work();
  });
}

/// Wraps `Operation`, which may throw, as a C function for the table.
template <auto Operation, class... Arguments>
StillframeError guarded(Arguments... arguments) noexcept {
  return on_card([&] { Operation(arguments...); });
}

template <class Object>
void release(StillframeDevice* /*device*/, Object* object) noexcept {
  delete object;
}

View view_of(const StillframeTensor& tensor) {
  if (tensor.memory == nullptr) return {};
  // A single row may come with any stride, but cuBLASLt wants one that holds it.
  return {tensor.memory->data() + tensor.offset, tensor.rows == 1 ? tensor.columns : tensor.stride,
          tensor.rows, tensor.columns};
}

void open(const StillframeOpenOptions* options, StillframeDevice** device,
          StillframeDeviceInfo* info) {
  auto opened = std::make_unique<StillframeDevice>(options->threads);
  std::size_t free_bytes = 0;
  std::size_t total_bytes = 0;
  check(cudaMemGetInfo(&free_bytes, &total_bytes), "measure the card's memory");
  info->description = opened->description.c_str();
  info->total_bytes = static_cast<std::int64_t>(total_bytes);
  info->free_bytes = static_cast<std::int64_t>(free_bytes);
  info->numbers = STILLFRAME_BFLOAT16;
  info->max_head_size = kMaxHeadSize;
  // Dequantized weights; and an allowance for aligned copies and split-KV attention's partials.
  info->scratch_bytes = kDequantizedValues * std::int64_t{sizeof(Bf16)} + (96 << 20);
  info->host_bytes = std::int64_t{Context::kStagingBytes} + opened->packer.pinned_bytes();
  *device = opened.release();
}

template <class Arguments>
std::size_t size_if(const void* arguments, bool (*accepts)(const Arguments&)) {
  return accepts(*static_cast<const Arguments*>(arguments)) ? sizeof(Arguments) : 0;
}

template <class Call>
bool has_known_activation(const Call& call) {
  return call.activation >= STILLFRAME_NO_ACTIVATION && call.activation <= STILLFRAME_TANH;
}

std::size_t supports(StillframeDevice* /*device*/, std::int32_t operation, const void* arguments) {
  switch (operation) {
    case STILLFRAME_PACK:
      return size_if<StillframePack>(arguments, [](const auto& pack) {
        return pack.precision >= STILLFRAME_EXACT && pack.precision <= STILLFRAME_COARSE;
      });
    case STILLFRAME_LINEAR:
      return size_if<StillframeLinear>(arguments, has_known_activation);
    case STILLFRAME_ELEMENTWISE:
      return size_if<StillframeElementwise>(arguments, has_known_activation);
    case STILLFRAME_ROUTED_EXPERTS:
      return size_if<StillframeRoutedExperts>(arguments, has_known_activation);
    case STILLFRAME_MAKE_KV_STORE:
      return size_if<StillframeKvShape>(arguments, PagedAttention::supports);
    case STILLFRAME_ATTEND:
      return size_if<StillframeAttend>(arguments, PagedAttention::supports);
    case STILLFRAME_NORMALIZE:
      return size_if<StillframeNormalize>(arguments, [](const auto& norm) {
        return norm.kind >= STILLFRAME_RMS_NORM && norm.kind <= STILLFRAME_ZERO_CENTRED_NORM;
      });
    case STILLFRAME_WRITE_KV:
      return sizeof(StillframeWriteKv);
    case STILLFRAME_ROTATE:
      return sizeof(StillframeRotate);
    case STILLFRAME_COPY_ROWS:
      return sizeof(StillframeCopyRows);
    case STILLFRAME_ADD:
      return sizeof(StillframeAdd);
    case STILLFRAME_MAKE_STATE_STORE:
      return size_if<StillframeStateShape>(arguments, StateStore::supports);
    case STILLFRAME_SCAN:
      return sizeof(StillframeScan);
    case STILLFRAME_DELTA_RULE:
      return sizeof(StillframeDeltaRule);
    case STILLFRAME_EMBED:
      return sizeof(StillframeEmbed);
    case STILLFRAME_SQUARED_NORMS:
      return sizeof(StillframeSquaredNorms);
    case STILLFRAME_TOP_LOGITS:
      return sizeof(StillframeTopLogits);
    default:
      return 0;
  }
}

void allocate(StillframeDevice* device, std::int64_t count, StillframeMemory** memory) {
  *memory =
      new StillframeMemory{.pooled = device->context.pool.take(count * std::int64_t{sizeof(Bf16)})};
}

void allocate_lasting(StillframeDevice* device, std::int64_t count, StillframeMemory** memory) {
  *memory = new StillframeMemory{
      .lasting = device->context.pool.take_outright(count * std::int64_t{sizeof(Bf16)})};
}

void synchronize(StillframeDevice* device) {
  check(cudaStreamSynchronize(device->context.stream.get()), "finish its work");
}

void upload(StillframeDevice* device, const StillframeTensor* to, const float* values) {
  device->context.upload(view_of(*to), values);
}

void download(StillframeDevice* device, const StillframeTensor* from, float* values) {
  device->context.download(view_of(*from), values);
}

void pack(StillframeDevice* device, const StillframePack* source, StillframeMatrix** matrix) {
  *matrix = new StillframeMatrix{device->packer.pack(*source)};
}

void run_linear(StillframeDevice* device, const StillframeLinear* call) {
  linear(device->context, device->cublas, view_of(call->out), view_of(call->x), *call->weights,
         {.bias = view_of(call->bias),
          .activation = static_cast<int>(call->activation),
          .gate = view_of(call->gate),
          .residual = view_of(call->residual)});
}

void make_kv_store(StillframeDevice* device, const StillframeKvShape* shape,
                   StillframeKvStore** store) {
  *store = new StillframeKvStore{device->attention.make_store(*shape)};
}

void run_write_kv(StillframeDevice* device, const StillframeWriteKv* call) {
  device->attention.write(*call->store, view_of(call->keys), view_of(call->values),
                          std::span(call->slots, call->keys.rows));
}

void run_paged_attention(StillframeDevice* device, const StillframeAttend* call) {
  device->attention.attend(view_of(call->out), view_of(call->queries), *call->store,
                           std::span(call->sequences, call->sequence_count), call->scale);
}

void run_normalize(StillframeDevice* device, const StillframeNormalize* call) {
  normalize(device->context.queue,
            {.out = view_of(call->out),
             .x = view_of(call->x),
             .weight = view_of(call->weight),
             .bias = view_of(call->bias),
             .centers = call->kind == STILLFRAME_LAYER_NORM,
             .weight_offset = call->kind == STILLFRAME_ZERO_CENTRED_NORM ? 1.0F : 0.0F,
             .epsilon = call->epsilon});
}

void run_rope(StillframeDevice* device, const StillframeRotate* call) {
  rope(device->context.queue, view_of(call->x), view_of(call->rotations));
}

void run_copy_rows(StillframeDevice* device, const StillframeCopyRows* call) {
  if (call->count == 0) return;
  const auto send = [&](const int* rows) {
    return device->context.send(std::span(rows, rows == nullptr ? 0 : call->count));
  };
  const Pool::Lease to_rows = send(call->to_rows);
  const Pool::Lease from_rows = send(call->from_rows);
  copy_rows(device->context.queue, {.to = view_of(call->to),
                                    .from = view_of(call->from),
                                    .count = static_cast<int>(call->count),
                                    .to_rows = to_rows.as<int>(),
                                    .from_rows = from_rows.as<int>()});
}

void run_add(StillframeDevice* device, const StillframeAdd* call) {
  apply_epilogue(device->context.queue, view_of(call->out), view_of(call->x),
                 {.residual = view_of(call->y)});
}

void make_state_store(StillframeDevice* device, const StillframeStateShape* shape,
                      StillframeStateStore** store) {
  *store = new StillframeStateStore{StateStore::make(device->context, *shape)};
}

void run_selective_scan(StillframeDevice* device, const StillframeScan* call) {
  run_recurrent(device->context, selective_scan,
                {.out = view_of(call->out),
                 .x = view_of(call->x),
                 .state = call->store->view,
                 .conv_weight = view_of(call->taps),
                 .conv_bias = view_of(call->bias),
                 .dt_bias = view_of(call->step_bias),
                 .A_log = view_of(call->log_rates),
                 .D = view_of(call->skip)},
                std::span(call->sequences, call->sequence_count));
}

void run_delta_rule(StillframeDevice* device, const StillframeDeltaRule* call) {
  run_recurrent(device->context, delta_rule,
                {.out = view_of(call->out),
                 .x = view_of(call->x),
                 .state = call->store->view,
                 .conv_weight = view_of(call->taps),
                 .conv_bias = {},
                 .dt_bias = view_of(call->step_bias),
                 .A_log = view_of(call->log_rates),
                 .gates = view_of(call->gates),
                 .epsilon = call->epsilon},
                std::span(call->sequences, call->sequence_count));
}

void run_elementwise(StillframeDevice* device, const StillframeElementwise* call) {
  elementwise(device->context.queue,
              {view_of(call->out), view_of(call->x), view_of(call->gate),
               static_cast<int>(call->activation), call->scale, call->low, call->high, call->gain});
}

void run_routed_experts(StillframeDevice* device, const StillframeRoutedExperts* call) {
  routed_experts(device->context, {.mixture = {.out = view_of(call->out),
                                               .results = {},
                                               .shared = view_of(call->shared),
                                               .shared_logits = view_of(call->shared_logits),
                                               .residual = view_of(call->residual)},
                                   .x = view_of(call->x),
                                   .logits = view_of(call->logits),
                                   .scales = view_of(call->scales),
                                   .gate = call->gate->view,
                                   .up = call->up->view,
                                   .down = call->down->view,
                                   .hidden = call->hidden,
                                   .top_k = call->top_k,
                                   .activation = static_cast<int>(call->activation)});
}

void run_embed(StillframeDevice* device, const StillframeEmbed* call) {
  const Pool::Lease tokens = device->context.send(std::span(call->tokens, call->out.rows));
  embed(device->context.queue, view_of(call->out), view_of(call->table), tokens.as<int>(),
        static_cast<float>(call->scale));
}

void run_squared_norms(StillframeDevice* device, const StillframeSquaredNorms* call) {
  squared_norms(device->context.queue, view_of(call->out), view_of(call->x));
}

void run_top_logits(StillframeDevice* device, const StillframeTopLogits* call) {
  download_top_logits(device->context, view_of(call->logits),
                      std::span(call->top, call->logits.rows * call->k),
                      std::span(call->log_sum_exps, call->logits.rows));
}

constexpr StillframePlatform kPlatform{
    .size = sizeof(StillframePlatform),
    .find_device = [] { return catching(find_card); },
    .open = guarded<open>,
    .close = [](StillframeDevice* device) { delete device; },
    .supports = supports,
    .allocate = guarded<allocate>,
    .release = release,
    .upload = guarded<upload>,
    .download = guarded<download>,
    .packed_bytes = [](StillframeDevice*,
                       const StillframePack* source) { return WeightPacker::bytes(*source); },
    .pack = guarded<pack>,
    .release_matrix = release,
    .linear = guarded<run_linear>,
    .kv_bytes = [](StillframeDevice*,
                   const StillframeKvShape* shape) { return PagedAttention::store_bytes(*shape); },
    .make_kv_store = guarded<make_kv_store>,
    .release_kv_store = release,
    .write_kv = guarded<run_write_kv>,
    .attend = guarded<run_paged_attention>,
    .normalize = guarded<run_normalize>,
    .rotate = guarded<run_rope>,
    .copy_rows = guarded<run_copy_rows>,
    .add = guarded<run_add>,
    .limit_workspace = [](StillframeDevice* device,
                          std::int64_t bytes) { device->context.pool.limit(bytes); },
    .state_bytes = [](StillframeDevice*,
                      const StillframeStateShape* shape) { return StateStore::bytes(*shape); },
    .make_state_store = guarded<make_state_store>,
    .release_state_store = release,
    .scan = guarded<run_selective_scan>,
    // Each kernel is queued as it is called, so a step needs no bracket.
    .begin_step = nullptr,
    .end_step = nullptr,
    .synchronize = guarded<synchronize>,
    .allocate_lasting = guarded<allocate_lasting>,
    .embed = guarded<run_embed>,
    .squared_norms = guarded<run_squared_norms>,
    .top_logits = guarded<run_top_logits>,
    .elementwise = guarded<run_elementwise>,
    .routed_experts = guarded<run_routed_experts>,
    .delta_rule = guarded<run_delta_rule>,
};

constexpr StillframePlugin kPlugin{.size = sizeof(StillframePlugin),
                                   .major = STILLFRAME_PLUGIN_MAJOR,
                                   .minor = STILLFRAME_PLUGIN_MINOR,
                                   .platform = &kPlatform,
                                   .pruner = nullptr};

}  // namespace
}  // namespace stillframe::cuda

const StillframePlugin* stillframe_plugin() { return &cuda::kPlugin; }
