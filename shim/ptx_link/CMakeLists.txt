add_executable(ptx_link main.c)
target_link_libraries(ptx_link PRIVATE shim_common_system)
set_target_properties(ptx_link PROPERTIES OUTPUT_NAME ptx-link
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/cuvet)
add_dependencies(product ptx_link)
