if(NOT IS_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/${CMAKE_SYSTEM_PROCESSOR})
  message(FATAL_ERROR "hooks/ has no folder for the processor ${CMAKE_SYSTEM_PROCESSOR}")
endif()
foreach(folder ${CMAKE_SYSTEM_PROCESSOR} loader handlers)
  add_subdirectory(${folder})
endforeach()
folder_library(OBJECT LINKS shim_preload_base)

# preload_library(TARGET): links the hooks into a preload. Tests link variants of their own.
function(preload_library target)
  set(exports ${PROJECT_SOURCE_DIR}/hooks/exports.map)
  add_library(${target} SHARED ${ARGN})
  target_link_libraries(${target} PRIVATE hooks hooks_${CMAKE_SYSTEM_PROCESSOR} hooks_loader
                                          hooks_handlers)
  # nodelete: the program holds pointers to our stubs, and threads hold our destructor.
  # now: binding a symbol at its first call would take kilobytes of the caller's stack.
  target_link_options(${target} PRIVATE LINKER:--version-script=${exports} LINKER:--exclude-libs,ALL
                      LINKER:-z,defs LINKER:-z,nodelete LINKER:-z,now)
  set_target_properties(${target} PROPERTIES LINK_DEPENDS ${exports})
endfunction()

preload_library(preload)
set_target_properties(preload PROPERTIES OUTPUT_NAME cuvet)
add_dependencies(product preload)
