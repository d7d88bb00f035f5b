cuda_program(limits ${CMAKE_CURRENT_LIST_DIR}/limits.cu
             FLAGS -cudart shared -lcuda -arch=sm_75 -gencode arch=compute_90,code=sm_90)
