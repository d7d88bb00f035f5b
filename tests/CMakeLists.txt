find_library(CUVET_LIB_cmocka cmocka REQUIRED)

# Each unit/test_NAME.c is one CMocka program, run from the source folder.
file(GLOB unit_tests CONFIGURE_DEPENDS unit/test_*.c)
foreach(source ${unit_tests})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/unit)
  target_link_libraries(${name} PRIVATE policy_audit policy_fallback shim_preload_cache
                                        shim_preload_results ${CUVET_LIB_cmocka})
  add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES TIMEOUT 120
                                          ENVIRONMENT CUVET_PROGRAMS=${CUVET_PROGRAMS})
endforeach()

# Each topic lists the programs that it needs in a .cmake file beside their sources.
file(GLOB topics CONFIGURE_DEPENDS */*.cmake)
foreach(topic ${topics})
  include(${topic})
endforeach()
