find_library(CUVET_LIB_json json-c REQUIRED)
find_library(CUVET_LIB_archive archive REQUIRED)

# A library, so that unit tests and fuzz targets can link the commands' parts.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/main\\.c$")
add_library(cli STATIC ${sources})
target_link_libraries(cli PUBLIC shim ${CUVET_LIB_json} ${CUVET_LIB_archive})

add_executable(cuvet_command main.c)
set_target_properties(cuvet_command PROPERTIES OUTPUT_NAME cuvet)
target_link_libraries(cuvet_command PRIVATE cli)
add_dependencies(product cuvet_command)
