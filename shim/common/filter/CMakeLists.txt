folder_library(LINKS shim_common_record static::z)
