foreach(folder common help output run audit report check)
  add_subdirectory(${folder})
endforeach()
folder_library(EXCEPT main.c LINKS shim_cli_help shim_cli_run shim_cli_audit shim_cli_report shim_cli_check
               shim_common_driver policy_fallback)

add_executable(cuvet_command main.c)
set_target_properties(cuvet_command PROPERTIES OUTPUT_NAME cuvet)
target_link_libraries(cuvet_command PRIVATE shim_cli)
add_dependencies(product cuvet_command)

# The command writes its own manual page and completion scripts, laid out as they are installed.
set(topics man bash zsh)
set(pages man/man1/cuvet.1 bash-completion/completions/cuvet zsh/site-functions/_cuvet)
list(TRANSFORM pages PREPEND ${PROJECT_BINARY_DIR}/share/)
foreach(topic page IN ZIP_LISTS topics pages)
  get_filename_component(folder ${page} DIRECTORY)
  add_custom_command(
    OUTPUT ${page}
    COMMAND ${CMAKE_COMMAND} -E make_directory ${folder}
    COMMAND cuvet_command help ${topic} > ${page}
    DEPENDS cuvet_command
    VERBATIM)
endforeach()
add_custom_target(cuvet_pages ALL DEPENDS ${pages})
add_dependencies(product cuvet_pages)
