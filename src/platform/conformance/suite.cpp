#include "platform/conformance/suite.h"

#include <limits>

#include "platform/conformance/cases.h"
#include "platform/reference/reference_platform.h"

namespace stillframe {
namespace conformance {
namespace {

/// For comparison, an element that is plainly wrong has an error of about 1.
double tolerance_for(DType dtype, bool rounded_product) {
  // bfloat16 rounds an element of 8 standard deviations by up to 0.03, and may round it twice.
  if (dtype == DType::kBfloat16) return 0.08;
  // With 7-bit activations the error has a standard deviation near 0.017, and gates and activation
  // functions make its worst case several times larger.
  return dtype == DType::kInt8 && rounded_product ? 0.2 : 1e-4;
}

Result run_on(Platform& platform, const Case& test, DType dtype, bool aligned) {
  Inputs inputs(platform, dtype, aligned);
  const std::variant<Tensor, Result> result = test.run(platform, inputs);
  const Tensor* const tensor = std::get_if<Tensor>(&result);
  return tensor ? Result{tensor->columns(), platform.download(*tensor)} : std::get<Result>(result);
}

double relative_error(const Result& actual, const Result& expected) {
  constexpr double kWrong = std::numeric_limits<double>::infinity();
  const std::size_t count = expected.values.size();
  if (actual.columns != expected.columns || actual.values.size() != count) return kWrong;
  double worst = 0;
  double squares = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const double wanted = expected.values[i];
    const double error = std::abs(actual.values[i] - wanted);
    if (std::isnan(error)) return kWrong;
    worst = std::max(worst, error);
    squares += wanted * wanted;
  }
  return worst / std::sqrt(squares / static_cast<double>(count));
}

Cases all_cases() {
  Cases cases;
  add_memory_cases(cases);
  add_linear_cases(cases);
  add_int4_cases(cases);
  add_expert_cases(cases);
  add_elementwise_cases(cases);
  add_row_cases(cases);
  add_attention_cases(cases);
  add_scan_cases(cases);
  add_token_cases(cases);
  return cases;
}

/// One case for each kernel that nearly every model runs, in prefill and in generation.
Cases quick_cases() {
  constexpr std::string_view kNames[] = {
      "linear 1x1024x256, fine", "linear 40x128x192, fine",         "layer norm of 200",
      "rotate heads of 64",      "attention, causal prefill, fine", "attention, many answers, fine",
      "top 21 of 5003 logits"};
  Cases cases = all_cases();
  std::erase_if(cases,
                [&](const Case& test) { return std::ranges::count(kNames, test.name) == 0; });
  expect(cases.size() == std::size(kNames), "a case for each name");
  return cases;
}

ConformanceResult compare(Platform& platform, const Case& test, const Result& expected, DType dtype,
                          bool aligned) {
  ConformanceResult result{.name = test.name + (aligned ? "" : ", unaligned"),
                           .tolerance = tolerance_for(dtype, test.rounded_product)};
  try {
    result.error = relative_error(run_on(platform, test, dtype, aligned), expected);
  } catch (const Error& refusal) {
    result.obstacle = refusal.what();
    result.is_skipped = test.is_optional;
  } catch (const std::runtime_error& error) {
    result.obstacle = error.what();
  }
  return result;
}

}  // namespace
}  // namespace conformance

std::string ConformanceResult::line() const {
  const char* const verdict = is_skipped ? "skip" : passed() ? "ok" : "FAIL";
  if (!obstacle.empty()) return fmt::format("{:6}{}: {}", verdict, name, obstacle);
  if (tolerance == 0) return fmt::format("{:6}{}", verdict, name);
  return fmt::format("{:6}{}: {:.2g} of {:g}", verdict, name, error, tolerance);
}

ConformanceSuite::ConformanceSuite(DType dtype) : dtype_(dtype) {
  const auto reference = make_reference_platform();
  for (const conformance::Case& test : conformance::all_cases()) {
    expected_.push_back(conformance::run_on(*reference, test, dtype, true));
  }
}

std::vector<ConformanceResult> ConformanceSuite::check(Platform& platform) const {
  std::vector<ConformanceResult> results;
  auto expected = expected_.begin();
  for (const conformance::Case& test : conformance::all_cases()) {
    for (const bool aligned : {true, false}) {
      results.push_back(conformance::compare(platform, test, *expected, dtype_, aligned));
    }
    ++expected;
  }
  return results;
}

std::optional<ConformanceResult> self_test(Platform& platform) {
  const auto reference = make_reference_platform();
  const DType dtype = platform.dtype();
  for (conformance::Case& test : conformance::quick_cases()) {
    test.is_optional = true;  // What a model needs is settled when it loads.
    ConformanceResult result = conformance::compare(
        platform, test, conformance::run_on(*reference, test, dtype, true), dtype, true);
    if (!result.passed()) return result;
  }
  return std::nullopt;
}

}  // namespace stillframe
