find_library(CUVET_LIB_archive archive REQUIRED)
folder_library(LINKS policy_code shim_common_filter ${CUVET_LIB_archive})
