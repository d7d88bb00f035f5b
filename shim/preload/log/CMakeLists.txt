folder_library(LINKS shim_common_binary shim_common_filter shim_preload_base static::backtrace)
include(backtrace.cmake)
