#include "example.h"

static StillframeError find_device(void) { return NULL; }

/// A real device would make its context here. This one has no state.
static StillframeError open_device(const StillframeOpenOptions* options, StillframeDevice** device,
                                   StillframeDeviceInfo* info) {
  (void)options;
  *device = NULL;
  info->description = "float32, 1 thread";
  info->numbers = STILLFRAME_FLOAT32;
  return NULL;
}

static void close_device(StillframeDevice* device) { (void)device; }

/// Accepts only the operations and constants that it knows, so that any which a later version adds
/// gets a 0.
static size_t supports(StillframeDevice* device, int32_t operation, const void* arguments) {
  (void)device;
  switch (operation) {
    case STILLFRAME_PACK: {
      const StillframePack* asked = arguments;
      return asked->precision <= STILLFRAME_COARSE ? sizeof *asked : 0;
    }
    case STILLFRAME_LINEAR: {
      const StillframeLinear* asked = arguments;
      return asked->activation <= STILLFRAME_RELU_SQUARED ? sizeof *asked : 0;
    }
    case STILLFRAME_MAKE_KV_STORE: {
      const StillframeKvShape* asked = arguments;
      return asked->head_size <= kMaxHeadSize ? sizeof *asked : 0;
    }
    case STILLFRAME_NORMALIZE: {
      const StillframeNormalize* asked = arguments;
      return asked->kind <= STILLFRAME_LAYER_NORM ? sizeof *asked : 0;
    }
    case STILLFRAME_WRITE_KV:
      return sizeof(StillframeWriteKv);
    case STILLFRAME_ATTEND:
      return sizeof(StillframeAttend);
    case STILLFRAME_ROTATE:
      return sizeof(StillframeRotate);
    case STILLFRAME_COPY_ROWS:
      return sizeof(StillframeCopyRows);
    case STILLFRAME_ADD:
      return sizeof(StillframeAdd);
    case STILLFRAME_MAKE_STATE_STORE:
      return sizeof(StillframeStateShape);
    case STILLFRAME_SCAN:
      return sizeof(StillframeScan);
    case STILLFRAME_EMBED:
      return sizeof(StillframeEmbed);
    case STILLFRAME_TOP_LOGITS:
      return sizeof(StillframeTopLogits);
    default:
      return 0;
  }
}

const StillframePlugin* stillframe_plugin(void) {
  static const StillframePlatform platform = {
      .size = sizeof platform,
      .find_device = find_device,
      .open = open_device,
      .close = close_device,
      .supports = supports,
      .allocate = allocate,
      .release = release,
      .upload = upload,
      .download = download,
      .packed_bytes = packed_bytes,
      .pack = pack,
      .release_matrix = release_matrix,
      .linear = linear,
      .kv_bytes = kv_bytes,
      .make_kv_store = make_kv_store,
      .release_kv_store = release_kv_store,
      .write_kv = write_kv,
      .attend = attend,
      .normalize = normalize,
      .rotate = rotate,
      .copy_rows = copy_rows,
      .add = add,
      .state_bytes = state_bytes,
      .make_state_store = make_state_store,
      .release_state_store = release_state_store,
      .scan = scan,
      .allocate_lasting = allocate,  // This device has no pool to keep it out of.
      .embed = embed,
      .top_logits = top_logits,
  };
  static const StillframePlugin plugin = {
      .size = sizeof plugin,
      .major = STILLFRAME_PLUGIN_MAJOR,
      .minor = STILLFRAME_PLUGIN_MINOR,
      .platform = &platform,
  };
  return &plugin;
}
