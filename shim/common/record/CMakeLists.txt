folder_library(LINKS shim_common_options static::iberty)
