# folder_library([OBJECT] [LINKS TARGET...] [EXCEPT FILE...])
#
# Makes a library of the current folder's own sources, named after its path: policy/code/ptx is
# policy_code_ptx. scripts/check_includes.py fails if the folder includes one that it does not link.
function(folder_library)
  cmake_parse_arguments(arg OBJECT "" "LINKS;EXCEPT" ${ARGN})
  file(RELATIVE_PATH name ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
  string(REPLACE / _ name ${name})
  file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.c *.S)
  list(REMOVE_ITEM sources ${arg_EXCEPT})
  if(arg_OBJECT)
    add_library(${name} OBJECT ${sources})
  else()
    add_library(${name} STATIC ${sources})
  endif()
  target_link_libraries(${name} PUBLIC ${arg_LINKS})
endfunction()
