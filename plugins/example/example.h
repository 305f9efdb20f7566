// A complete platform in plain C, as a starting point for a port. Its "device" is one core of the
// host, in float32. platform.c has the table of functions, and each other file implements a few.

#pragma once

#include <stillframe/plugin.h>

// memory.c

/// The host address of one row of a view.
float* row_of(const StillframeTensor* tensor, int64_t row);

StillframeError allocate(StillframeDevice* device, int64_t count, StillframeMemory** memory);
void release(StillframeDevice* device, StillframeMemory* memory);
StillframeError upload(StillframeDevice* device, const StillframeTensor* to, const float* values);
StillframeError download(StillframeDevice* device, const StillframeTensor* from, float* values);

// linear.c

float dot(const float* a, const float* b, int count);

int64_t packed_bytes(StillframeDevice* device, const StillframePack* arguments);
StillframeError pack(StillframeDevice* device, const StillframePack* arguments,
                     StillframeMatrix** matrix);
void release_matrix(StillframeDevice* device, StillframeMatrix* matrix);
StillframeError linear(StillframeDevice* device, const StillframeLinear* arguments);

// paged_attention.c

enum { kMaxHeadSize = 256 };

int64_t kv_bytes(StillframeDevice* device, const StillframeKvShape* shape);
StillframeError make_kv_store(StillframeDevice* device, const StillframeKvShape* shape,
                              StillframeKvStore** store);
void release_kv_store(StillframeDevice* device, StillframeKvStore* store);
StillframeError write_kv(StillframeDevice* device, const StillframeWriteKv* arguments);
StillframeError attend(StillframeDevice* device, const StillframeAttend* arguments);

// rows.c

StillframeError normalize(StillframeDevice* device, const StillframeNormalize* arguments);
StillframeError rotate(StillframeDevice* device, const StillframeRotate* arguments);
StillframeError copy_rows(StillframeDevice* device, const StillframeCopyRows* arguments);
StillframeError add(StillframeDevice* device, const StillframeAdd* arguments);

// selective_scan.c

int64_t state_bytes(StillframeDevice* device, const StillframeStateShape* shape);
StillframeError make_state_store(StillframeDevice* device, const StillframeStateShape* shape,
                                 StillframeStateStore** store);
void release_state_store(StillframeDevice* device, StillframeStateStore* store);
StillframeError scan(StillframeDevice* device, const StillframeScan* arguments);

// tokens.c

StillframeError embed(StillframeDevice* device, const StillframeEmbed* arguments);
StillframeError top_logits(StillframeDevice* device, const StillframeTopLogits* arguments);
