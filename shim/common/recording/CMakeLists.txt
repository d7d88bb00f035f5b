folder_library(LINKS shim_common_system static::zstd)
