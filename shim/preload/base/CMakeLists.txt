folder_library(LINKS policy_rules Threads::Threads)
