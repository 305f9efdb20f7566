#pragma once

#include <string_view>

#include "stillframe/plugin.h"

namespace stillframe::plugin {

/// One of a plugin's operations: its name for messages, its number for `supports`, and its
/// function.
template <class Arguments>
struct Operation {
  std::string_view name;
  int number;
  StillframeError (*StillframePlatform::*function)(StillframeDevice*, const Arguments*);
};

inline constexpr Operation<StillframeLinear> kLinear{"linear", STILLFRAME_LINEAR,
                                                     &StillframePlatform::linear};
inline constexpr Operation<StillframeWriteKv> kWriteKv{"write_kv", STILLFRAME_WRITE_KV,
                                                       &StillframePlatform::write_kv};
inline constexpr Operation<StillframeAttend> kPagedAttention{"attend", STILLFRAME_ATTEND,
                                                             &StillframePlatform::attend};
inline constexpr Operation<StillframeScan> kSelectiveScan{"scan", STILLFRAME_SCAN,
                                                          &StillframePlatform::scan};
inline constexpr Operation<StillframeNormalize> kNormalize{"normalize", STILLFRAME_NORMALIZE,
                                                           &StillframePlatform::normalize};
inline constexpr Operation<StillframeRotate> kRope{"rotate", STILLFRAME_ROTATE,
                                                   &StillframePlatform::rotate};
inline constexpr Operation<StillframeCopyRows> kCopyRows{"copy_rows", STILLFRAME_COPY_ROWS,
                                                         &StillframePlatform::copy_rows};
inline constexpr Operation<StillframeAdd> kAdd{"add", STILLFRAME_ADD, &StillframePlatform::add};
inline constexpr Operation<StillframeEmbed> kEmbed{"embed", STILLFRAME_EMBED,
                                                   &StillframePlatform::embed};
inline constexpr Operation<StillframeSquaredNorms> kSquaredNorms{
    "squared_norms", STILLFRAME_SQUARED_NORMS, &StillframePlatform::squared_norms};
inline constexpr Operation<StillframeTopLogits> kTopLogits{"top_logits", STILLFRAME_TOP_LOGITS,
                                                           &StillframePlatform::top_logits};
inline constexpr Operation<StillframeElementwise> kElementwise{
    "elementwise", STILLFRAME_ELEMENTWISE, &StillframePlatform::elementwise};
inline constexpr Operation<StillframeRoutedExperts> kRoutedExperts{
    "routed_experts", STILLFRAME_ROUTED_EXPERTS, &StillframePlatform::routed_experts};
inline constexpr Operation<StillframeDeltaRule> kDeltaRule{"delta_rule", STILLFRAME_DELTA_RULE,
                                                           &StillframePlatform::delta_rule};

}  // namespace stillframe::plugin
