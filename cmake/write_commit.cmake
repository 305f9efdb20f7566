# Writes the checkout's commit to the header `output`, which is touched only if that has changed.
execute_process(COMMAND git --git-dir=.git describe --always --dirty --exclude=*
  OUTPUT_VARIABLE commit OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
if(NOT commit)
  set(commit unknown)
endif()
file(CONFIGURE OUTPUT ${output} CONTENT "#define STILLFRAME_COMMIT \"${commit}\"\n")
