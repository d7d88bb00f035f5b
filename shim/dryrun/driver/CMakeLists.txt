write_driver_exports(${CMAKE_CURRENT_BINARY_DIR}/standin_driver)
standin(standin_driver libcuda.so.1
        LINKS shim_dryrun_common shim_dryrun_redirect shim_common_compiler shim_common_options
              policy_code policy_rules)
