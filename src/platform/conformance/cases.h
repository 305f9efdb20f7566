#pragma once

#include <functional>
#include <string>
#include <variant>
#include <vector>

#include "platform/conformance/inputs.h"
#include "platform/conformance/suite.h"

namespace stillframe::conformance {

/// What a case computed, on the host.
using Result = ConformanceSuite::Result;

struct Case {
  std::string name;
  std::function<std::variant<Tensor, Result>(Platform&, Inputs&)> run;
  bool rounded_product = false;
  bool is_optional = false;  ///< Only some models need it, so a platform may refuse it.
};
using Cases = std::vector<Case>;

inline constexpr std::pair<Precision, const char*> kPrecisions[] = {
    {Precision::kExact, "exact"}, {Precision::kFine, "fine"}, {Precision::kCoarse, "coarse"}};

void add_memory_cases(Cases& cases);
void add_token_cases(Cases& cases);
void add_elementwise_cases(Cases& cases);
void add_row_cases(Cases& cases);
void add_linear_cases(Cases& cases);
void add_int4_cases(Cases& cases);
void add_expert_cases(Cases& cases);
void add_attention_cases(Cases& cases);
void add_scan_cases(Cases& cases);

}  // namespace stillframe::conformance
