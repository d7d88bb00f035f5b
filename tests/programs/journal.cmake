set(journal_wraps -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=strdup,--wrap=strndup)
add_executable(journal_script ${CMAKE_CURRENT_LIST_DIR}/journal_script.c)
add_library(journal_constructor MODULE ${CMAKE_CURRENT_LIST_DIR}/journal_constructor.c)
add_dependencies(journal_script journal_constructor)
set_target_properties(journal_script journal_constructor PROPERTIES ENABLE_EXPORTS ON
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/unit
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/unit)
target_link_libraries(journal_script PRIVATE shim_preload_log ${journal_wraps})

set(call_site ${CMAKE_CURRENT_LIST_DIR}/call_site.cu)
cuda_program(call_site ${call_site} FLAGS -g -arch=sm_75 -cudart shared)
cuda_program(libcall_site.so ${call_site} FLAGS -arch=sm_75 -cudart shared -shared -Xcompiler -fPIC)
cuda_program(call_site_static ${call_site} FLAGS -g -arch=sm_75)
