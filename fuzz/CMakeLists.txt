# With the preset `fuzz`, each target is a libFuzzer program. In any other build it is only compiled.
option(STILLFRAME_FUZZ "Link the fuzzers, and instrument the parsers for them" OFF)

set(instrumented -O1 -g1 -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all
  -D_GLIBCXX_ASSERTIONS)
if(STILLFRAME_FUZZ)
  # The engine is linked for its checks of options, and is built as for a release.
  foreach(folder base checkpoint text openai)
    target_compile_options(stillframe_${folder} PRIVATE ${instrumented})
  endforeach()
  add_custom_target(fuzzers)
endif()

function(add_fuzzer name folder)
  if(STILLFRAME_FUZZ)
    add_executable(${name}_fuzzer ${name}_fuzzer.cpp)
    target_compile_options(${name}_fuzzer PRIVATE ${instrumented})
    target_link_options(${name}_fuzzer PRIVATE -fsanitize=address,undefined,fuzzer)
    add_dependencies(fuzzers ${name}_fuzzer)
  else()
    add_library(${name}_fuzzer OBJECT ${name}_fuzzer.cpp)
  endif()
  target_link_libraries(${name}_fuzzer PRIVATE stillframe::${folder})
endfunction()

add_fuzzer(safetensors checkpoint)
add_fuzzer(tokenizer text)
add_fuzzer(template text)
add_fuzzer(request openai)
