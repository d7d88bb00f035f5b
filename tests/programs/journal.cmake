set(journal_wraps -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=strdup,--wrap=strndup)
add_executable(journal_script ${CMAKE_CURRENT_LIST_DIR}/journal_script.c)
set_target_properties(journal_script PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/unit)
target_link_libraries(journal_script PRIVATE shim ${journal_wraps})
