folder_library(OBJECT LINKS hooks shim_preload_calls)
