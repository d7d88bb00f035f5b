folder_library(LINKS policy_base)
