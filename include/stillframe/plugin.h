// The whole boundary between Stillframe and a plugin, in C99. A plugin is a shared library that
// exports stillframe_plugin(), and links nothing of Stillframe's. docs/plugins.md is the guide.
//
// The rules that keep built plugins working:
// - Within a major version, fields are only ever added, at the ends of the structs that begin with
//   `size`. Whoever fills such a struct sets `size` to its sizeof. No struct has padding.
// - A new field that is zero means what its absence meant. So does a function that is NULL.
// - A plugin that was built against an older minor version keeps loading. One that was built
//   against a newer one is refused, so a plugin may read every field that its header has.
//
// Some names here differ from the usual ones: `attend` is paged attention, `rotate` is RoPE, `scan`
// is Mamba-2's selective scan, `pack` prepares a linear layer's weights, and `numbers` is the
// compute type. A row of a tensor is one token, or one patch of an image.

#ifndef STILLFRAME_PLUGIN_H
#define STILLFRAME_PLUGIN_H

// NOLINTBEGIN(modernize-use-using, readability-identifier-naming)

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define STILLFRAME_PLUGIN_MAJOR 1
#define STILLFRAME_PLUGIN_MINOR 3

/// NULL for success, or else the cause in one line of UTF-8, which must last until the same thread
/// calls the plugin again. No C++ exception may cross the boundary.
typedef const char* StillframeError;

// ---- Devices ------------------------------------------------------------------------------------

// The plugin defines these as it likes. The engine only hands the pointers back.
typedef struct StillframeDevice StillframeDevice;
typedef struct StillframeMemory StillframeMemory;
typedef struct StillframeMatrix StillframeMatrix;          ///< A linear layer's weights.
typedef struct StillframeKvStore StillframeKvStore;        ///< A layer of the paged KV cache.
typedef struct StillframeStateStore StillframeStateStore;  ///< A layer's recurrent state.

typedef struct StillframeOpenOptions {
  size_t size;
  int32_t threads;      ///< How many of the host's threads it may use.
  int32_t allows_int8;  ///< Whether it may quantize weights that are not STILLFRAME_EXACT.
} StillframeOpenOptions;

/// A device's compute type (dtype), which sets the tolerances of `stillframe platforms --check`.
enum {
  STILLFRAME_FLOAT32 = 0,
  STILLFRAME_BFLOAT16 = 1,  ///< Or float16.
  STILLFRAME_INT8 = 2,      ///< In matrix products; float32 elsewhere.
};

/// For `open` to fill. It comes zeroed, except for `size`.
typedef struct StillframeDeviceInfo {
  size_t size;
  const char* description;  ///< Shown to users: "bfloat16, NVIDIA H100". Lasts until `close`.
  int64_t total_bytes;      ///< Of its own memory; 0 if it uses the host's.
  int64_t free_bytes;
  int64_t numbers;  ///< The compute type: STILLFRAME_FLOAT32 and so on.

  // Since 1.3.
  int32_t max_head_size;  ///< The widest attention head that `supports` is asked about; 0 for 256.
  int32_t is_software;    ///< A GPU that the host's processor emulates. `--device auto` skips it.
  /// What it holds beyond the objects that it is asked for, such as scratch, for the memory plan.
  int64_t scratch_bytes;
  int64_t host_bytes;    ///< Likewise in the host's memory, such as pinned staging buffers.
  int64_t max_kv_bytes;  ///< The largest KV store that it can make, by `kv_bytes`; 0 for any.
} StillframeDeviceInfo;

/// A view of a matrix of activations, in whichever type the device keeps them. Element (r, c) has
/// the index offset + r * stride + c within `memory`. Views need not be aligned. An optional
/// tensor that is left out has all fields zero; any other has at least one row and one column.
typedef struct StillframeTensor {
  StillframeMemory* memory;
  int64_t offset;
  int64_t stride;
  int32_t rows;
  int32_t columns;
} StillframeTensor;

// ---- The arguments of operations ----------------------------------------------------------------
//
// Their arrays are in the host's memory, and last only until the call returns. An output never
// overlaps an input.

/// How coarsely a device that quantizes may round a layer's weights and inputs.
enum {
  STILLFRAME_EXACT = 0,   ///< No more coarsely than it keeps activations.
  STILLFRAME_FINE = 1,    ///< With a scale for each small group of inputs, for decoders.
  STILLFRAME_COARSE = 2,  ///< With up to a whole row to a scale, for vision encoders.
};

typedef struct StillframeGroupScale {
  float step;
  float offset;
} StillframeGroupScale;

/// A linear layer's weights, for the plugin to read and convert to any format.
typedef struct StillframePack {
  size_t size;
  int32_t outputs;
  int32_t inputs;
  int64_t precision;
  /// Fills `out` with [rows, inputs] of the weights [outputs, inputs]. Several threads may call it
  /// at once. Pass on any error that it returns.
  StillframeError (*read)(void* source, int32_t first_row, int32_t rows, float* out);
  void* source;

  /// Since 1.3. Unless this is 0, the weights are stored in 4 bits, as step * level + offset, with
  /// a step and an offset for each group of this many inputs. It and `inputs` are multiples of 32,
  /// and a row's last group may be short. If that is not supported, the engine asks again with 0.
  int64_t group_size;
  /// As `read`: fills `levels`, [rows, inputs], and `scales`, [rows, groups].
  StillframeError (*read_levels)(void* source, int32_t first_row, int32_t rows, uint8_t* levels,
                                 StillframeGroupScale* scales);
} StillframePack;

enum {
  STILLFRAME_NO_ACTIVATION = 0,
  STILLFRAME_GELU = 1,          ///< x * Phi(x)
  STILLFRAME_GELU_TANH = 2,     ///< Its approximation by tanh.
  STILLFRAME_QUICK_GELU = 3,    ///< x * sigmoid(1.702 x)
  STILLFRAME_SILU = 4,          ///< x * sigmoid(x)
  STILLFRAME_RELU_SQUARED = 5,  ///< max(x, 0)^2. Since 1.1.
  STILLFRAME_SIGMOID = 6,       ///< Since 1.3.
  STILLFRAME_TANH = 7,          ///< Since 1.3.
};

/// out = activation(x W' + bias) * gate + residual. The last three tensors may be left out.
typedef struct StillframeLinear {
  size_t size;
  StillframeTensor out;  ///< [rows, outputs]
  StillframeTensor x;    ///< [rows, inputs]
  const StillframeMatrix* weights;
  int64_t activation;
  StillframeTensor bias;      ///< [1, outputs]
  StillframeTensor gate;      ///< [rows, outputs]
  StillframeTensor residual;  ///< [rows, outputs]
} StillframeLinear;

/// One layer of the paged KV cache. A page is what vLLM calls a block. A slot holds one token's key
/// and value, and slot s lies in page s / page_size. It may hold anything, even NaN, until written.
typedef struct StillframeKvShape {
  size_t size;
  int32_t pages;
  int32_t page_size;
  int32_t heads;
  int32_t head_size;
} StillframeKvShape;

typedef struct StillframeWriteKv {
  size_t size;
  StillframeKvStore* store;
  StillframeTensor keys;    ///< [rows, heads * head_size]
  StillframeTensor values;  ///< Likewise.
  const int32_t* slots;     ///< [rows], all different.
} StillframeWriteKv;

/// The keys that one query attends to, both ends included, counted from the start of its sequence.
/// This one form of mask covers causal, sliding-window, windowed and bidirectional attention.
typedef struct StillframeKeyRange {
  int32_t first;
  int32_t last;
} StillframeKeyRange;

/// `pages` is the sequence's block table: key k is in slot k % page_size of pages[k / page_size].
/// Every key from the lowest to the highest that any of its queries attends to has been written.
typedef struct StillframeSequence {
  const int32_t* pages;
  const StillframeKeyRange* visible;  ///< [query_count]
  int32_t page_count;
  int32_t query_count;
} StillframeSequence;

/// Paged attention: out = softmax(scale * q k') v. Consecutive query heads share one of the store's
/// heads (grouped-query attention).
typedef struct StillframeAttend {
  size_t size;
  StillframeTensor out;      ///< As `queries`.
  StillframeTensor queries;  ///< [rows, query_heads * head_size], one sequence after the other.
  const StillframeKvStore* store;
  int32_t heads;  ///< As in the store's shape.
  int32_t head_size;
  const StillframeSequence* sequences;
  int32_t sequence_count;
  float scale;
} StillframeAttend;

enum {
  STILLFRAME_RMS_NORM = 0,    ///< Divides by the root of the mean square plus epsilon.
  STILLFRAME_LAYER_NORM = 1,  ///< Subtracts the mean first.
  /// RMSNorm that multiplies by 1 + weight, which bfloat16 would round if it were stored so. If
  /// this is not supported, the engine adds the 1 as it loads. Since 1.3.
  STILLFRAME_ZERO_CENTRED_NORM = 2,
};

/// out = norm(x) * weight + bias. A row that is wider than the weight is normalised in pieces of
/// the weight's width, as for a norm of each attention head.
typedef struct StillframeNormalize {
  size_t size;
  StillframeTensor out;
  StillframeTensor x;
  int32_t kind;
  float epsilon;
  StillframeTensor weight;  ///< [1, width]
  StillframeTensor bias;    ///< [1, width], or left out.
} StillframeNormalize;

/// Rotary position embedding (RoPE), in place. A row of `rotations` holds head_size / 2 cosines and
/// then their sines. Angle i turns each head's pair (a, b) at i and i + head_size / 2 into
/// (a cos - b sin, b cos + a sin).
typedef struct StillframeRotate {
  size_t size;
  StillframeTensor x;          ///< [rows, heads * head_size]
  StillframeTensor rotations;  ///< [rows, head_size]
} StillframeRotate;

/// Gather, scatter or plain copy: row from_rows[i] of `from` is written over row to_rows[i] of
/// `to`, for each i below `count`. A list that is NULL stands for 0, 1, 2 and so on. No row is
/// written twice.
typedef struct StillframeCopyRows {
  size_t size;
  StillframeTensor to;
  StillframeTensor from;  ///< As wide as `to`.
  const int32_t* to_rows;
  const int32_t* from_rows;
  int64_t count;
} StillframeCopyRows;

/// out = x + y, all of one shape.
typedef struct StillframeAdd {
  size_t size;
  StillframeTensor out;
  StillframeTensor x;
  StillframeTensor y;
} StillframeAdd;

/// A Mamba-2 layer keeps each sequence's state in one slot: for each head the SSM state S,
/// [state_size, head_size], and the last inputs of the causal convolution. S accumulates thousands
/// of tokens, so keep it in float32. A slot may hold anything until it is written. Since 1.1.
typedef struct StillframeStateShape {
  size_t size;
  int32_t slots;
  int32_t heads;
  int32_t head_size;
  int32_t groups;  ///< Consecutive heads share one group's B and C.
  int32_t state_size;
  int32_t taps;  ///< conv_kernel: the tokens that the convolution covers, the newest included.
} StillframeStateShape;

/// One sequence's consecutive rows. They start from the state in slot `from`, and leave their final
/// state in slot `to`, which may be the same. No other sequence of the call uses a written slot.
typedef struct StillframeScanSequence {
  int32_t rows;
  int32_t from;  ///< Or -1, for a state of zeros.
  int32_t to;
} StillframeScanSequence;

/// Mamba-2's causal convolution and selective scan. A row's channels are x of each head, B of each
/// group, and C of each group. Each is convolved with its own taps, and goes through SiLU. Then for
/// each head, with dt = softplus(its column of the row + step_bias):
///   S = exp(-dt * exp(log_rates)) S + dt B x'      out = C' S + skip * x
/// Since 1.1.
typedef struct StillframeScan {
  size_t size;
  StillframeTensor out;  ///< [rows, heads * head_size]
  StillframeTensor x;    ///< [rows, channels + heads], one sequence after the other.
  StillframeStateStore* store;
  StillframeTensor taps;       ///< conv1d.weight: [taps, channels], the oldest token first.
  StillframeTensor bias;       ///< conv1d.bias: [1, channels], or left out.
  StillframeTensor step_bias;  ///< dt_bias: [1, heads]
  StillframeTensor log_rates;  ///< A_log: [1, heads]
  StillframeTensor skip;       ///< D: [1, heads]
  const StillframeScanSequence* sequences;
  int64_t sequence_count;
} StillframeScan;

/// Embedding lookup: row i of `out` is scale * row tokens[i] of `table`. If `out` is wider than the
/// table, the rest of its row becomes zero. Since 1.2.
typedef struct StillframeEmbed {
  size_t size;
  StillframeTensor out;
  StillframeTensor table;  ///< [vocabulary, width]
  const int32_t* tokens;   ///< [out.rows]
  double scale;
} StillframeEmbed;

/// The sum of the squares of each row. Since 1.2.
typedef struct StillframeSquaredNorms {
  size_t size;
  StillframeTensor out;  ///< [rows, 1]
  StillframeTensor x;
} StillframeSquaredNorms;

typedef struct StillframeTokenLogit {
  int32_t token;
  float logit;
} StillframeTokenLogit;

/// Top-k and log-sum-exp of each row of logits. Both results go to the host's memory, so the call
/// waits for the device, as `download` does. If a row holds a NaN or an infinity of either sign,
/// its log-sum-exp must not be finite, and its part of `top` may be anything. Since 1.2.
typedef struct StillframeTopLogits {
  size_t size;
  StillframeTensor logits;  ///< [rows, vocabulary]
  /// [rows, k]: the highest logit first, and of equal logits the lowest token id.
  StillframeTokenLogit* top;
  float* log_sum_exps;  ///< [rows]
  int64_t k;            ///< From 1 to 128, and no more than the vocabulary.
} StillframeTopLogits;

/// out = gain * activation(clamp(scale * x, low, high)) * gate. Since 1.3.
typedef struct StillframeElementwise {
  size_t size;
  StillframeTensor out;
  StillframeTensor x;
  StillframeTensor gate;  ///< As x, or left out.
  int64_t activation;
  float scale;
  float low;  ///< Either bound may be infinite.
  float high;
  float gain;
} StillframeElementwise;

/// A mixture of experts. Each row goes to the `top_k` experts with the highest logits, and the
/// softmax of those logits weights their results. With W[e] for expert e's rows of a matrix:
///   result = scales[e] * down[e](activation(gate[e](x)) * up[e](x))
///   out = the weighted results + sigmoid(shared_logits) * shared + residual
/// A row whose logits are not finite may give anything, but must harm no other. Since 1.3.
typedef struct StillframeRoutedExperts {
  size_t size;
  StillframeTensor out;     ///< [rows, width]
  StillframeTensor x;       ///< [rows, width]
  StillframeTensor logits;  ///< [rows, experts]
  // Each has one expert's rows after the other's.
  const StillframeMatrix* gate;  ///< [experts * hidden, width]
  const StillframeMatrix* up;    ///< [experts * hidden, width]
  const StillframeMatrix* down;  ///< [experts * width, hidden]
  int32_t hidden;
  int32_t top_k;
  int64_t activation;
  StillframeTensor scales;         ///< [1, experts], or left out.
  StillframeTensor shared;         ///< [rows, width]: the shared expert's result, or left out.
  StillframeTensor shared_logits;  ///< [rows, 1], if `shared` is given.
  StillframeTensor residual;       ///< [rows, width], or left out.
} StillframeRoutedExperts;

/// The causal convolution and the gated delta rule, on a state store whose heads are value heads,
/// whose groups are key heads, and whose `state_size` is a key's size. A row's channels are q of
/// each group, k of each group, and v of each head. Each is convolved with its own taps, and goes
/// through SiLU. Each q and k is divided by sqrt(its squared length + epsilon). Then for each head:
///   S = exp(-softplus(a + step_bias) * exp(log_rates)) S      S += sigmoid(b) k (v' - k' S)
///   out = q' S / sqrt(state_size)
/// Since 1.3.
typedef struct StillframeDeltaRule {
  size_t size;
  StillframeTensor out;    ///< [rows, heads * head_size]
  StillframeTensor x;      ///< [rows, channels], one sequence after the other.
  StillframeTensor gates;  ///< [rows, 2 * heads]: each head's a, and then each head's b.
  StillframeStateStore* store;
  StillframeTensor taps;       ///< conv1d.weight: [taps, channels], the oldest token first.
  StillframeTensor step_bias;  ///< dt_bias: [1, heads]
  StillframeTensor log_rates;  ///< A_log: [1, heads]
  const StillframeScanSequence* sequences;
  int64_t sequence_count;
  int32_t state_size;  ///< As in the store's shape.
  float epsilon;
} StillframeDeltaRule;

/// What `supports` is asked about. The arguments are those of the function of that name.
enum {
  STILLFRAME_PACK = 1,
  STILLFRAME_LINEAR = 2,
  STILLFRAME_MAKE_KV_STORE = 3,
  STILLFRAME_WRITE_KV = 4,
  STILLFRAME_ATTEND = 5,
  STILLFRAME_NORMALIZE = 6,
  STILLFRAME_ROTATE = 7,
  STILLFRAME_COPY_ROWS = 8,
  STILLFRAME_ADD = 9,
  STILLFRAME_MAKE_STATE_STORE = 10,
  STILLFRAME_SCAN = 11,
  STILLFRAME_EMBED = 12,
  STILLFRAME_SQUARED_NORMS = 13,
  STILLFRAME_TOP_LOGITS = 14,
  STILLFRAME_ELEMENTWISE = 15,
  STILLFRAME_ROUTED_EXPERTS = 16,
  STILLFRAME_DELTA_RULE = 17,
};

// ---- Platforms ----------------------------------------------------------------------------------

/// Several devices may be open at once. The calls for one come one at a time, though not always
/// from the same thread. They take effect in order, but only `download`, `top_logits` and
/// `synchronize` have to wait for the device. So an object may be released while work on it is
/// still queued.
typedef struct StillframePlatform {
  size_t size;

  // Every platform has these.

  /// Why this machine has no such device or driver, or NULL if it has. Stillframe then says so and
  /// runs on the CPU, whereas an error from `open` stops it.
  StillframeError (*find_device)(void);
  StillframeError (*open)(const StillframeOpenOptions* options, StillframeDevice** device,
                          StillframeDeviceInfo* info);
  /// After all of the device's objects have been released.
  void (*close)(StillframeDevice* device);

  /// Returns the sizeof the arguments' struct if the operation can run with them. Otherwise it
  /// returns 0, as it must for any operation or constant that the plugin does not know. If a field
  /// beyond the returned size is in use, the engine treats the operation as unsupported, so an
  /// argument that a later version adds is never silently ignored.
  ///
  /// It is asked before a model is loaded, and again before each call. It must follow no pointer
  /// within the arguments, and must answer alike for any number of rows, pages or slots.
  size_t (*supports)(StillframeDevice* device, int32_t operation, const void* arguments);

  /// Room for `count` activations. It is called for every operation's output, so keep a pool.
  StillframeError (*allocate)(StillframeDevice* device, int64_t count, StillframeMemory** memory);
  void (*release)(StillframeDevice* device, StillframeMemory* memory);
  /// `values` are [rows, columns], without gaps.
  StillframeError (*upload)(StillframeDevice* device, const StillframeTensor* to,
                            const float* values);
  StillframeError (*download)(StillframeDevice* device, const StillframeTensor* from,
                              float* values);

  // A model that needs one of these and does not find it is refused.

  /// The memory that `pack` will take. It must not call `read`.
  int64_t (*packed_bytes)(StillframeDevice* device, const StillframePack* arguments);
  StillframeError (*pack)(StillframeDevice* device, const StillframePack* arguments,
                          StillframeMatrix** matrix);
  void (*release_matrix)(StillframeDevice* device, StillframeMatrix* matrix);
  StillframeError (*linear)(StillframeDevice* device, const StillframeLinear* arguments);

  /// The memory that `make_kv_store` will take, in proportion to the pages.
  int64_t (*kv_bytes)(StillframeDevice* device, const StillframeKvShape* shape);
  StillframeError (*make_kv_store)(StillframeDevice* device, const StillframeKvShape* shape,
                                   StillframeKvStore** store);
  void (*release_kv_store)(StillframeDevice* device, StillframeKvStore* store);
  StillframeError (*write_kv)(StillframeDevice* device, const StillframeWriteKv* arguments);
  StillframeError (*attend)(StillframeDevice* device, const StillframeAttend* arguments);

  // These work on plain tensors, so the host can stand in for them, slowly and with a warning.

  StillframeError (*normalize)(StillframeDevice* device, const StillframeNormalize* arguments);
  StillframeError (*rotate)(StillframeDevice* device, const StillframeRotate* arguments);
  StillframeError (*copy_rows)(StillframeDevice* device, const StillframeCopyRows* arguments);
  StillframeError (*add)(StillframeDevice* device, const StillframeAdd* arguments);

  /// May be NULL. The memory plan gives the pool `bytes` beyond the activations that exist now; it
  /// should keep no more than that, unless more is in use at once.
  void (*limit_workspace)(StillframeDevice* device, int64_t bytes);

  // Since 1.1. Without them, only models with Mamba-2 layers are refused.

  /// The memory that `make_state_store` will take, in proportion to the slots.
  int64_t (*state_bytes)(StillframeDevice* device, const StillframeStateShape* shape);
  StillframeError (*make_state_store)(StillframeDevice* device, const StillframeStateShape* shape,
                                      StillframeStateStore** store);
  void (*release_state_store)(StillframeDevice* device, StillframeStateStore* store);
  StillframeError (*scan)(StillframeDevice* device, const StillframeScan* arguments);

  // Since 1.2. Each may be NULL, without a warning. They only save time, or traffic to the host.

  /// These two bracket the operations of one engine step, so that a graph library can record them
  /// and launch them together. A call that waits for the device may still come in between, and
  /// operations may also come outside any step.
  StillframeError (*begin_step)(StillframeDevice* device);
  StillframeError (*end_step)(StillframeDevice* device);
  /// Waits for all queued work. Without it, the engine downloads one number.
  StillframeError (*synchronize)(StillframeDevice* device);

  /// As `allocate`, for embeddings that outlive a step: of exactly that size, and neither taken
  /// from the pool nor counted by `limit_workspace`. It is given back with `release`.
  StillframeError (*allocate_lasting)(StillframeDevice* device, int64_t count,
                                      StillframeMemory** memory);
  /// With this and `allocate_lasting`, the token embeddings are kept on the device. The memory plan
  /// counts 2 bytes for each value if the compute type is STILLFRAME_BFLOAT16, and otherwise 4.
  StillframeError (*embed)(StillframeDevice* device, const StillframeEmbed* arguments);
  /// Without these two, the engine downloads their whole input.
  StillframeError (*squared_norms)(StillframeDevice* device,
                                   const StillframeSquaredNorms* arguments);
  StillframeError (*top_logits)(StillframeDevice* device, const StillframeTopLogits* arguments);

  // Since 1.3. Without them, only the models that have such layers are refused.

  StillframeError (*elementwise)(StillframeDevice* device, const StillframeElementwise* arguments);
  StillframeError (*routed_experts)(StillframeDevice* device,
                                    const StillframeRoutedExperts* arguments);
  StillframeError (*delta_rule)(StillframeDevice* device, const StillframeDeltaRule* arguments);
} StillframePlatform;

// ---- Pruners ------------------------------------------------------------------------------------

/// What is known of an image or video before it is encoded. A group is a frame, a pair of frames, a
/// tile or a whole image. Token (group, row, column) has the index
/// (group * rows + row) * columns + column.
typedef struct StillframePruneTask {
  size_t size;
  int32_t tokens;  ///< groups * rows * columns
  int32_t groups;
  int32_t rows;
  int32_t columns;
  double rate;    ///< The share of tokens to drop, in [0, 1).
  uint64_t seed;  ///< Derived from the pixels. Not yet set in the first call to `count`.
  /// For each token, 1 if it counts as changed: what the `changed` pruner keeps. NULL unless the
  /// pruner needs changes and the video has been decoded.
  const uint8_t* changed;
} StillframePruneTask;

typedef struct StillframeSelection {
  size_t size;
  const float* embeddings;  ///< [tokens, width]
  int32_t width;

  // For the pruner to fill.
  int32_t kept_count;
  int32_t* kept;  ///< Token indices, ascending. It has room for all tokens.
  float* merged;  ///< A new value for each kept token: [kept_count, width]. NULL unless it merges.
} StillframeSelection;

enum {
  STILLFRAME_PRUNES_IMAGES = 1,
  STILLFRAME_PRUNES_VIDEOS = 2,
  STILLFRAME_NEEDS_RATE = 4,  ///< If so, it is not called at a rate of 0.
  STILLFRAME_NEEDS_CHANGES = 8,
  STILLFRAME_MERGES = 16,
};

/// Chooses the tokens that reach the decoder. Several threads may call it at once.
typedef struct StillframePruner {
  size_t size;
  uint64_t traits;  ///< STILLFRAME_PRUNES_VIDEOS | STILLFRAME_NEEDS_RATE, say.
  StillframeError (*select)(const StillframePruneTask* task, StillframeSelection* selection);
  /// May be NULL. Exactly how many tokens `select` will keep, or -1 if that is not known yet. It
  /// lets a prompt that is too long be refused before any encoding.
  int32_t (*count)(const StillframePruneTask* task);
} StillframePruner;

// ---- The entry point ----------------------------------------------------------------------------

/// A platform or pruner takes its name from its file: `npu.so` is `--device npu`.
typedef struct StillframePlugin {
  // These three stay as they are in every major version.
  size_t size;
  int32_t major;  ///< STILLFRAME_PLUGIN_MAJOR
  int32_t minor;  ///< STILLFRAME_PLUGIN_MINOR

  const StillframePlatform* platform;  ///< Either may be NULL.
  const StillframePruner* pruner;
} StillframePlugin;

/// Touches no device. What it returns lasts as long as the library.
__attribute__((visibility("default"))) const StillframePlugin* stillframe_plugin(void);

#ifdef __cplusplus
}
#endif

// NOLINTEND(modernize-use-using, readability-identifier-naming)

#endif
