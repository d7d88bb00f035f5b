folder_library(LINKS policy_code_elf shim_common_filter shim_preload_base static::backtrace)
include(backtrace.cmake)
