# Calls that fail, and kernels that crash or take long.
set(source ${CMAKE_CURRENT_LIST_DIR}/failures.cu)
cuda_program(failures_shared13 ${source} FLAGS -gencode arch=compute_90,code=sm_90 -cudart shared -g)
cuda_program(failures_static13 ${source} FLAGS -arch=sm_90 -g --default-stream per-thread)
cuda_program(failures_static12 ${source} TOOLKIT 12 FLAGS -arch=sm_90 -g)
# With no code that an H100 can run.
cuda_program(variable_shared13 ${CMAKE_CURRENT_LIST_DIR}/variable.cu
             FLAGS -gencode arch=compute_75,code=sm_75 -cudart shared)
cuda_program(variable_static12 ${CMAKE_CURRENT_LIST_DIR}/variable.cu TOOLKIT 12
             FLAGS -gencode arch=compute_75,code=sm_75)
host_program(crashing_driver SHARED ${PROJECT_SOURCE_DIR}/tests/neighbours/crashing_driver.c)
