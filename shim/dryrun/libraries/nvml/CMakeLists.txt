write_if_changed(${CMAKE_CURRENT_BINARY_DIR}/standin_nvml/exports.map
                 "{ global: nvml*; local: *; };\n")
standin(standin_nvml libnvidia-ml.so.1 LINKS shim_dryrun_common standin_driver)
