folder_library(LINKS policy_device)
