folder_library(LINKS policy_code_elf shim_common_filter static::backtrace)
include(backtrace.cmake)
