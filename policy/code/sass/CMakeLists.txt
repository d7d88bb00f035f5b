folder_library(LINKS policy_code_ptx)
