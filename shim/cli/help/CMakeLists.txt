folder_library(LINKS shim_cli_common)
