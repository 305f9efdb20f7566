// The whole boundary between Stillframe and a plugin, in C99. A plugin is a shared library that
// exports stillframe_plugin(), and links nothing of Stillframe's. docs/plugins.md is the guide.
//
// What keeps it from drifting:
// - Within a major version, fields are only ever added, at the ends of the structs that begin with
//   `size`. Whoever fills such a struct sets `size` to its sizeof. No struct has padding.
// - A new field that is zero means what its absence meant. So does a function that is NULL.
// - A plugin that was built against an older minor version keeps loading. One that was built
//   against a newer one is refused, so it may read every field that its header has.

#ifndef STILLFRAME_PLUGIN_H
#define STILLFRAME_PLUGIN_H

// NOLINTBEGIN(modernize-use-using, readability-identifier-naming)

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define STILLFRAME_PLUGIN_MAJOR 1
#define STILLFRAME_PLUGIN_MINOR 1

/// NULL for success, or else the cause in one line of UTF-8, which must last until the same thread
/// calls the plugin again. No C++ exception may cross the boundary.
typedef const char* StillframeError;

// ---- Devices ------------------------------------------------------------------------------------

// The plugin defines these as it likes. The engine only hands the pointers back.
typedef struct StillframeDevice StillframeDevice;
typedef struct StillframeMemory StillframeMemory;
typedef struct StillframeMatrix StillframeMatrix;          ///< A layer's weights.
typedef struct StillframeKvStore StillframeKvStore;        ///< A layer's keys and values.
typedef struct StillframeStateStore StillframeStateStore;  ///< A layer's recurrent state.

typedef struct StillframeOpenOptions {
  size_t size;
  int32_t threads;      ///< That it may keep busy on the host.
  int32_t allows_int8;  ///< Whether it may quantize weights that are not STILLFRAME_EXACT.
} StillframeOpenOptions;

/// The coarsest numbers that a device computes in. They set the tolerances of its check.
enum {
  STILLFRAME_FLOAT32 = 0,
  STILLFRAME_BFLOAT16 = 1,  ///< Or float16.
  STILLFRAME_INT8 = 2,      ///< In products; float32 elsewhere.
};

/// It comes zeroed, but for `size`.
typedef struct StillframeDeviceInfo {
  size_t size;
  const char* description;  ///< For people: "bfloat16, NVIDIA H100". Lasts until `close`.
  int64_t total_bytes;      ///< Of its own memory; 0 if it uses the host's.
  int64_t free_bytes;
  int64_t numbers;  ///< STILLFRAME_FLOAT32 and so on.
} StillframeDeviceInfo;

/// A view of a matrix of activations, in whichever type the device keeps them. Element (r, c) has
/// the index offset + r * stride + c within `memory`. Views need not be aligned. One that is left
/// out is all zero; any other has at least one row and one column.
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

/// How much rounding a layer's product can take, on a device that quantizes.
enum {
  STILLFRAME_EXACT = 0,   ///< No more than the activations have.
  STILLFRAME_FINE = 1,    ///< A scale for each few inputs. Decoders need this.
  STILLFRAME_COARSE = 2,  ///< A scale for about a row, which is enough for vision encoders.
};

typedef struct StillframePack {
  size_t size;
  int32_t outputs;
  int32_t inputs;
  int64_t precision;
  /// Fills `out` with [rows, inputs] of the weights [outputs, inputs]. Several threads may call it
  /// at once. Pass on any error that it returns.
  StillframeError (*read)(void* source, int32_t first_row, int32_t rows, float* out);
  void* source;
} StillframePack;

enum {
  STILLFRAME_NO_ACTIVATION = 0,
  STILLFRAME_GELU = 1,          ///< x * Phi(x)
  STILLFRAME_GELU_TANH = 2,     ///< Its approximation by tanh.
  STILLFRAME_QUICK_GELU = 3,    ///< x * sigmoid(1.702 x)
  STILLFRAME_SILU = 4,          ///< x * sigmoid(x)
  STILLFRAME_RELU_SQUARED = 5,  ///< max(x, 0)^2. Since 1.1.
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

/// Slot s lies in page s / page_size. A slot holds anything, even NaN, until it is written.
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

/// The keys that one query sees, both ends included, counted from the start of its sequence. This
/// one form covers causal, sliding, windowed and two-way attention.
typedef struct StillframeKeyRange {
  int32_t first;
  int32_t last;
} StillframeKeyRange;

/// Key k is in slot k % page_size of pages[k / page_size]. Every key from the lowest to the highest
/// that a query of the sequence sees has been written.
typedef struct StillframeSequence {
  const int32_t* pages;
  const StillframeKeyRange* visible;  ///< [query_count]
  int32_t page_count;
  int32_t query_count;
} StillframeSequence;

/// out = softmax(scale * q k') v. Consecutive query heads share one of the store's heads.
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
  STILLFRAME_LAYER_NORM = 1,  ///< Takes out the mean first.
};

/// out = norm(x) * weight + bias. A row that is wider than the weight is normalised in runs of the
/// weight's width: head by head, say.
typedef struct StillframeNormalize {
  size_t size;
  StillframeTensor out;
  StillframeTensor x;
  int32_t kind;
  float epsilon;
  StillframeTensor weight;  ///< [1, width]
  StillframeTensor bias;    ///< [1, width], or left out.
} StillframeNormalize;

/// Rotary position embedding, in place. A row of `rotations` holds head_size / 2 cosines and then
/// their sines. Angle i turns each head's pair (a, b) at i and i + head_size / 2 into
/// (a cos - b sin, b cos + a sin).
typedef struct StillframeRotate {
  size_t size;
  StillframeTensor x;          ///< [rows, heads * head_size]
  StillframeTensor rotations;  ///< [rows, head_size]
} StillframeRotate;

/// Row from_rows[i] of `from` is written over row to_rows[i] of `to`, for each i below `count`.
/// A list that is NULL stands for 0, 1, 2 and so on. No row is written twice.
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

/// A Mamba-2 layer remembers each sequence in one slot: for each head a matrix S of
/// [state_size, head_size], and the last rows that its convolution was given. S sums up thousands
/// of rows, so keep it in float32. A slot holds anything until it is written. Since 1.1.
typedef struct StillframeStateShape {
  size_t size;
  int32_t slots;
  int32_t heads;
  int32_t head_size;
  int32_t groups;  ///< Consecutive heads share one group's B and C.
  int32_t state_size;
  int32_t taps;  ///< Rows that the convolution covers, the newest included.
} StillframeStateShape;

/// Consecutive rows, which continue the state in one slot and leave theirs in the same or another.
/// No other sequence of the call uses a slot that is written.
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
  StillframeTensor taps;       ///< [taps, channels], for the oldest row first.
  StillframeTensor bias;       ///< [1, channels], of the convolution, or left out.
  StillframeTensor step_bias;  ///< [1, heads]
  StillframeTensor log_rates;  ///< [1, heads]
  StillframeTensor skip;       ///< [1, heads]
  const StillframeScanSequence* sequences;
  int64_t sequence_count;
} StillframeScan;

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
};

// ---- Platforms ----------------------------------------------------------------------------------

/// Several devices may be open at once. The calls for one come one at a time, though not always
/// from the same thread. They take effect in order, and all but `download` may return before they
/// have; so an object may be released while work on it is still queued.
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

  /// The sizeof the arguments' struct if the operation can run with them, and otherwise 0, as for
  /// any operation or constant that the plugin does not know. If a field beyond that size is in
  /// use, the engine takes the answer for a no: so a new argument can never go unnoticed.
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

  /// What `pack` will take. `read` is not to be called.
  int64_t (*packed_bytes)(StillframeDevice* device, const StillframePack* arguments);
  StillframeError (*pack)(StillframeDevice* device, const StillframePack* arguments,
                          StillframeMatrix** matrix);
  void (*release_matrix)(StillframeDevice* device, StillframeMatrix* matrix);
  StillframeError (*linear)(StillframeDevice* device, const StillframeLinear* arguments);

  /// What `make_kv_store` will take, in proportion to the pages.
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

  /// What `make_state_store` will take, in proportion to the slots.
  int64_t (*state_bytes)(StillframeDevice* device, const StillframeStateShape* shape);
  StillframeError (*make_state_store)(StillframeDevice* device, const StillframeStateShape* shape,
                                      StillframeStateStore** store);
  void (*release_state_store)(StillframeDevice* device, StillframeStateStore* store);
  StillframeError (*scan)(StillframeDevice* device, const StillframeScan* arguments);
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
  uint64_t seed;  ///< Follows from the pixels. Not yet set in the first call to `count`.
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
