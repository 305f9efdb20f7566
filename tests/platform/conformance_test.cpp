#include "platform/conformance/suite.h"

#include <gmock/gmock.h>

#include <map>

#include "platform/cpu/cpu_platform.h"
#include "platform/host_platform.h"
#include "platform/reference/reference_platform.h"

namespace stillframe {
namespace {

using testing::AllOf;
using testing::Each;
using testing::IsEmpty;
using testing::Not;

std::vector<std::string> failures(Platform& platform, DType dtype = DType::kFloat32) {
  static std::map<DType, ConformanceSuite> suites;
  std::vector<std::string> names;
  for (const ConformanceResult& result :
       suites.try_emplace(dtype, dtype).first->second.check(platform)) {
    if (!result.passed()) names.push_back(fmt::format("{}: {}", result.name, result.error));
  }
  return names;
}

/// All that this processor has, or the one that STILLFRAME_CPU_ISA names: an emulator is slow.
std::vector<cpu::InstructionSet> sets_to_check() {
  if (std::getenv("STILLFRAME_CPU_ISA") != nullptr) return {cpu::choose_instruction_set()};
  return cpu::supported_instruction_sets();
}

TEST(Conformance, HoldsForEachInstructionSetInFloat32) {
  for (const auto& instructions : sets_to_check()) {
    const auto cpu = make_cpu_platform({.threads = 3, .int8 = false, .instructions = instructions});
    EXPECT_THAT(failures(*cpu), IsEmpty()) << cpu->description();
  }
}

TEST(Conformance, HoldsForEachInstructionSetInInt8) {
  for (const auto& instructions : sets_to_check()) {
    const auto cpu = make_cpu_platform({.threads = 2, .int8 = true, .instructions = instructions});
    EXPECT_THAT(failures(*cpu, DType::kInt8), IsEmpty()) << cpu->description();
  }
}

TEST(Conformance, TellsInt8FromFloat32) {
  const auto cpu = make_cpu_platform({.threads = 1, .int8 = true});
  EXPECT_THAT(
      failures(*cpu),
      AllOf(Not(IsEmpty()),
            Each(testing::ContainsRegex("^(linear|attention|experts).*, (fine|coarse|4 bits)"))));
}

/// The reference, with the kind of mistake that a port makes.
class FaultyPlatform final : public HostPlatform {
 public:
  enum class Fault {
    kDropsGate,
    kSeesOneKeyTooFew,
    kIgnoresEpsilon,
    kForgetsState,
    kNamesWrongToken
  };

  explicit FaultyPlatform(Fault fault) : fault_(fault) {}

  std::string description() const override { return "faulty"; }
  std::int64_t packed_bytes(const MatrixSource&, Precision) const override { return 0; }
  std::int64_t kv_bytes(KvShape) const override { return 0; }
  std::int64_t state_bytes(StateShape) const override { return 0; }

  std::unique_ptr<PackedMatrix> pack(const MatrixSource& weights, Precision precision) override {
    return sound_->pack(weights, precision);
  }

  Tensor linear(const Tensor& x, const PackedMatrix& weights,
                const LinearOptions& options) override {
    LinearOptions used = options;
    if (fault_ == Fault::kDropsGate) used.gate = {};
    return sound_->linear(x, weights, used);
  }

  Tensor normalize(const Tensor& x, const NormOptions& options) override {
    NormOptions used = options;
    if (fault_ == Fault::kIgnoresEpsilon) used.epsilon = 1e-6F;
    return sound_->normalize(x, used);
  }

  std::unique_ptr<PackedExperts> pack_experts(const ExpertSources& experts,
                                              Precision precision) override {
    return sound_->pack_experts(experts, precision);
  }

  Tensor routed_experts(const Tensor& x, const Tensor& logits, const PackedExperts& experts,
                        const ExpertOptions& options) override {
    return sound_->routed_experts(x, logits, experts, options);
  }

  Tensor elementwise(const Tensor& x, const ElementwiseOptions& options) override {
    return sound_->elementwise(x, options);
  }

  Tensor gated_delta_rule(const Tensor& x, const Tensor& gates, const DeltaWeights& weights,
                          StateStore& store, std::span<const ScanSequence> sequences) override {
    return sound_->gated_delta_rule(x, gates, weights, store, sequences);
  }

  Tensor squared_norms(const Tensor& x) override { return sound_->squared_norms(x); }

  void top_logits(const Tensor& logits, std::span<TokenLogit> top,
                  std::span<float> log_sum_exps) override {
    sound_->top_logits(logits, top, log_sum_exps);
    if (fault_ == Fault::kNamesWrongToken) top.front().token ^= 1;
  }

  void rope(const Tensor& x, const Tensor& rotations) override { sound_->rope(x, rotations); }

  std::unique_ptr<KvStore> make_kv_store(KvShape shape) override {
    return sound_->make_kv_store(shape);
  }

  void write_kv(KvStore& store, const Tensor& keys, const Tensor& values,
                std::span<const int> slots) override {
    sound_->write_kv(store, keys, values, slots);
  }

  Tensor paged_attention(const Tensor& queries, const KvStore& store,
                         std::span<const AttentionSequence> sequences, float scale) override {
    std::vector<AttentionSequence> used(sequences.begin(), sequences.end());
    std::vector<KeyRange> ranges(used.back().visible.begin(), used.back().visible.end());
    if (fault_ == Fault::kSeesOneKeyTooFew) --ranges.back().last;
    used.back().visible = ranges;
    return sound_->paged_attention(queries, store, used, scale);
  }

  std::unique_ptr<StateStore> make_state_store(StateShape shape) override {
    return sound_->make_state_store(shape);
  }

  Tensor selective_scan(const Tensor& x, const ScanWeights& weights, StateStore& store,
                        std::span<const ScanSequence> sequences) override {
    std::vector<ScanSequence> used(sequences.begin(), sequences.end());
    if (fault_ == Fault::kForgetsState) used.front().from = ScanSequence::kBlank;
    return sound_->selective_scan(x, weights, store, used);
  }

 private:
  Tensor allocate(int rows, int columns) override {
    return sound_->upload(std::vector<float>(static_cast<std::size_t>(rows) * columns), columns);
  }

  std::unique_ptr<Platform> sound_ = make_reference_platform();
  Fault fault_;
};

TEST(Conformance, NamesTheOperationAtFault) {
  using enum FaultyPlatform::Fault;
  for (const auto& [fault, operation] : {std::pair{kDropsGate, "linear"},
                                         {kSeesOneKeyTooFew, "attention"},
                                         {kIgnoresEpsilon, "norm"},
                                         {kForgetsState, "scan"},
                                         {kNamesWrongToken, "logits"}}) {
    FaultyPlatform platform(fault);
    EXPECT_THAT(failures(platform, DType::kBfloat16),
                AllOf(Not(IsEmpty()), Each(testing::HasSubstr(operation))));
  }
}

}  // namespace
}  // namespace stillframe
