folder_library(LINKS policy_rules shim_common_system static::inih)
