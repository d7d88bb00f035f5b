set(here ${CMAKE_CURRENT_LIST_DIR})
cuda_program(atomic_cases.fatbin ${here}/atomic_cases.cu
             FLAGS -fatbin -lineinfo -gencode arch=compute_90,code=compute_90)
cuda_program(atomic_cases12.fatbin ${here}/atomic_cases.cu TOOLKIT 12
             FLAGS -fatbin -gencode arch=compute_90,code=compute_90)
cuda_program(atomic_cases_debug.ptx ${here}/atomic_cases.cu FLAGS -ptx -G -arch=compute_90)
cuda_program(one_atomic ${here}/one_atomic.cu FLAGS -arch=compute_120 -cudart shared)

add_executable(ptx_survey ${here}/ptx_survey.c)
set_target_properties(ptx_survey PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CUVET_PROGRAMS})
target_link_libraries(ptx_survey PRIVATE policy_code shim_common_system)

cuda_program(ptx_kernels ${here}/ptx_kernels.cu FLAGS -g -cudart shared)
cuda_program(ptx_kernels_capped ${here}/ptx_kernels.cu FLAGS -maxrregcount=64 -cudart shared)
cuda_program(ptx_kernels_rdc ${here}/ptx_kernels.cu FLAGS -rdc=true -cudart shared)
cuda_program(ptx_kernels.ptx ${here}/ptx_kernels.cu FLAGS -ptx -lineinfo)
set(mixed -g -cudart shared -gencode arch=compute_90,code=sm_90
          -gencode arch=compute_75,code=compute_75)
cuda_program(ptx_kernels_mixed ${here}/ptx_kernels.cu FLAGS ${mixed})
cuda_program(libptx_kernels.so ${here}/ptx_kernels.cu FLAGS ${mixed} -shared -Xcompiler -fPIC)
