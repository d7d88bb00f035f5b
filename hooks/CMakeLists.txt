file(GLOB sources CONFIGURE_DEPENDS *.c *.S loader/*.c)
add_library(hooks OBJECT ${sources})
# A launch's few numbers are best left in plain registers.
target_compile_options(hooks PRIVATE $<$<COMPILE_LANG_AND_ID:C,GNU>:-fno-tree-slp-vectorize>)

# preload_library(TARGET): links the hooks into a preload. Tests link variants of their own.
function(preload_library target)
  set(exports ${PROJECT_SOURCE_DIR}/hooks/exports.map)
  add_library(${target} SHARED $<TARGET_OBJECTS:hooks> ${ARGN})
  target_link_libraries(${target} PRIVATE shim_preload_calls)
  # nodelete: the program holds pointers to our stubs, and threads hold our destructor.
  target_link_options(${target} PRIVATE LINKER:--version-script=${exports} LINKER:--exclude-libs,ALL
                      LINKER:-z,defs LINKER:-z,nodelete)
  set_target_properties(${target} PROPERTIES LINK_DEPENDS ${exports})
endfunction()

preload_library(preload)
set_target_properties(preload PROPERTIES OUTPUT_NAME cuvet)
add_dependencies(product preload)
