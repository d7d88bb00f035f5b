find_library(CUVET_LIB_json json-c REQUIRED)
find_library(CUVET_LIB_archive archive REQUIRED)

# A library, so that unit tests and fuzz targets can link the commands' parts.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/main\\.c$")
add_library(cli STATIC ${sources})
target_link_libraries(cli PUBLIC shim ${CUVET_LIB_json} ${CUVET_LIB_archive})

include(${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
foreach(file page.html style.css model.js view.js)
  get_filename_component(name ${file} NAME_WE)
  embed(cli html_${name} ${CMAKE_CURRENT_SOURCE_DIR}/html/${file})
endforeach()

add_executable(cuvet_command main.c)
set_target_properties(cuvet_command PROPERTIES OUTPUT_NAME cuvet)
target_link_libraries(cuvet_command PRIVATE cli)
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
