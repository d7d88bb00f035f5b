folder_library(LINKS policy_code policy_rules)
