# The stand-in driver and runtimes. Each has the soname of the library that it stands in for.
include(exports.cmake)

function(standin target name major folder)
  file(GLOB sources CONFIGURE_DEPENDS common/*.c ${folder}/*.c)
  set(generated ${CMAKE_CURRENT_BINARY_DIR}/${target})
  add_library(${target} SHARED ${sources} ${generated}/unmodelled.c ${generated}/per_thread.c)
  set_target_properties(${target} PROPERTIES PREFIX "" SUFFIX "" OUTPUT_NAME ${name}.so.${major}
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/cuvet
                        LINK_DEPENDS ${generated}/exports.map)
  target_include_directories(${target} PRIVATE ${generated})
  target_link_libraries(${target} PRIVATE policy_code shim_common_options)
  # -Bsymbolic: a stand-in's calls to itself, and the addresses that it hands out, must not lead
  # to the shim's hooks of the same names.
  target_link_options(${target} PRIVATE LINKER:-Bsymbolic LINKER:-z,nodelete
                      LINKER:--version-script=${generated}/exports.map)
  if(NOT CUVET_SANITIZE)
    target_link_options(${target} PRIVATE LINKER:-z,defs)
  endif()
  add_dependencies(product ${target})
endfunction()

write_driver_exports(${CMAKE_CURRENT_BINARY_DIR}/standin_driver)
standin(standin_driver libcuda 1 driver)
foreach(major 12 13)
  write_runtime_exports(${CMAKE_CURRENT_BINARY_DIR}/standin_runtime${major} ${major})
  standin(standin_runtime${major} libcudart ${major} runtime)
  target_compile_definitions(standin_runtime${major} PRIVATE RUNTIME_MAJOR=${major})
endforeach()
