add_subdirectory(x86_64)
folder_library(LINKS shim_dryrun_redirect_x86_64 shim_dryrun_common shim_common_binary shim_common_system
                     policy_code_elf)
