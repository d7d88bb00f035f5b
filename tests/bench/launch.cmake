add_executable(launch_cost ${CMAKE_CURRENT_LIST_DIR}/launch_cost.c)
target_link_libraries(launch_cost PRIVATE policy_rules standin_driver Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(launch_cost PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CUVET_PROGRAMS}
                                             SKIP_BUILD_RPATH ON)

set(targets -gencode arch=compute_75,code=sm_75 -gencode arch=compute_75,code=sm_80 -arch=sm_90
            -gencode arch=compute_90,code=sm_100 -gencode arch=compute_90,code=sm_120)
cuda_program(runtime_cost_static ${CMAKE_CURRENT_LIST_DIR}/runtime_cost.cu FLAGS ${targets} -Xlinker -s)
cuda_program(runtime_cost_shared ${CMAKE_CURRENT_LIST_DIR}/runtime_cost.cu
             FLAGS -arch=sm_90 -cudart shared)
