#include "cli/version.h"

#include <curl/curl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <libheif/heif.h>
#include <oneapi/tbb/version.h>
#include <openssl/crypto.h>
#include <sys/utsname.h>
#include <vips/vips.h>

#include "base/os/machine.h"
#include "commit.h"
#include "media/video/ffmpeg.h"
#include "platform/cpu/instruction_set.h"

namespace stillframe::cli {

std::string version_report() {
  utsname system{};
  uname(&system);
  std::vector<std::string_view> supported;
  for (const cpu::InstructionSet& set : cpu::supported_instruction_sets()) {
    supported.push_back(set.name);
  }
  // The libraries are asked, because those that are loaded may not be those of the build.
  return fmt::format(
      "stillframe {}\n"
      "commit     {}, built by Clang {}.{}\n"
      "libraries  FFmpeg {}, libvips {}, libheif {}, curl {}, OpenSSL {}, oneTBB {}\n"
      "system     {} {} on {}\n"
      "processor  {}; default threads: {}\n"
      "kernels    {}, of {}\n",
      STILLFRAME_VERSION, STILLFRAME_COMMIT, __clang_major__, __clang_minor__, av_version_info(),
      vips_version_string(), heif_get_version(), curl_version_info(CURLVERSION_NOW)->version,
      OpenSSL_version(OPENSSL_VERSION_STRING), TBB_runtime_version(), system.sysname,
      system.release, system.machine, processor_name(), allowed_cores(),
      cpu::choose_instruction_set().name, fmt::join(supported, ", "));
}

}  // namespace stillframe::cli
