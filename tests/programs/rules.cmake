add_executable(replay_verdicts ${CMAKE_CURRENT_LIST_DIR}/replay_verdicts.c)
target_link_libraries(replay_verdicts PRIVATE policy)
set_target_properties(replay_verdicts PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CUVET_PROGRAMS})
