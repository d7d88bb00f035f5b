find_library(CUVET_LIB_json json-c REQUIRED)
folder_library(LINKS shim_cli_output ${CUVET_LIB_json})
