foreach(name replay_verdicts our_occupancy)
  add_executable(${name} ${CMAKE_CURRENT_LIST_DIR}/${name}.c)
  target_link_libraries(${name} PRIVATE policy_rules)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CUVET_PROGRAMS})
endforeach()
cuda_program(nvidia_occupancy ${CMAKE_CURRENT_LIST_DIR}/nvidia_occupancy.cpp TOOLKIT NEWEST
             FLAGS -cudart none)
