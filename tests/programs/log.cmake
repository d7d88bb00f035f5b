set(log_wraps -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=strdup,--wrap=strndup)
add_executable(log_script ${CMAKE_CURRENT_LIST_DIR}/log_script.c)
add_library(log_constructor MODULE ${CMAKE_CURRENT_LIST_DIR}/log_constructor.c)
add_dependencies(log_script log_constructor)
set_target_properties(log_script log_constructor PROPERTIES ENABLE_EXPORTS ON
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/unit
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/unit)
target_link_libraries(log_script PRIVATE shim_preload_log ${log_wraps})

set(call_site ${CMAKE_CURRENT_LIST_DIR}/call_site.cu)
cuda_program(call_site ${call_site} FLAGS -g -arch=sm_75 -cudart shared)
cuda_program(libcall_site.so ${call_site} FLAGS -arch=sm_75 -cudart shared -shared -Xcompiler -fPIC)
cuda_program(call_site_static ${call_site} FLAGS -g -arch=sm_75)
