#include <fmt/format.h>

#include <new>

#include "cli/arguments.h"
#include "options/spelling.h"

namespace stillframe::cli {
namespace {

constexpr int kBadInput = 1;
constexpr int kWrongUsage = 2;

}  // namespace
}  // namespace stillframe::cli

int main(int argc, char** argv) {
  using namespace stillframe::cli;
  Console console;
  try {
    parse_command_line({argv, argv + argc})(console);
    return 0;
  } catch (const UsageError& error) {
    console.note(fmt::format("stillframe: {} (see --help)", error.what()));
    return kWrongUsage;
  } catch (const stillframe::Error& error) {
    console.note("stillframe: " + error.diagnostic().text(stillframe::options::spell_as_flag));
  } catch (const std::bad_alloc&) {
    console.note("stillframe: out of memory");
  } catch (const std::exception& error) {
    console.note(fmt::format("stillframe: {}", error.what()));
  }
  return kBadInput;
}
