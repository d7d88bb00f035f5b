# The programs that the shim is tested in.
set(here ${CMAKE_CURRENT_LIST_DIR})
set(hopper -gencode arch=compute_90,code=sm_90)
set(several -gencode "arch=compute_75,code=sm_75" -gencode "arch=compute_80,code=sm_80"
            -gencode "arch=compute_80,code=sm_87" -gencode "arch=compute_90,code=sm_90"
            -gencode "arch=compute_90,code=compute_90")
set(stripped -Xlinker -s)

cuda_program(faults_shared13 ${here}/faults.cu
             FLAGS ${several} -gencode arch=compute_90,code=sm_120 -cudart shared -g)
cuda_program(faults_static13 ${here}/faults.cu FLAGS -arch=sm_90 ${stripped})
cuda_program(faults_threaded13 ${here}/faults.cu
             FLAGS ${hopper} -cudart shared --default-stream per-thread ${stripped})
cuda_program(faults_shared12 ${here}/faults.cu TOOLKIT 12 FLAGS ${several} -cudart shared)
cuda_program(faults_static12 ${here}/faults.cu TOOLKIT 12
             FLAGS -arch=sm_90 --default-stream per-thread ${stripped})
cuda_program(kernels.fatbin ${here}/kernels.cu FLAGS -fatbin -gencode arch=compute_80,code=sm_80 -arch=sm_90)
cuda_program(atomics_live ${here}/atomics_live.cu
             FLAGS -gencode arch=compute_75,code=sm_75 -gencode arch=compute_80,code=sm_86
                   -gencode arch=compute_80,code=sm_87 -arch=sm_90 -cudart shared)

cuda_program(newer_shared13 ${here}/newer.cu FLAGS -arch=sm_90 -cudart shared)
cuda_program(newer_static13 ${here}/newer.cu FLAGS -arch=sm_120 ${stripped})
cuda_program(newer_shared12 ${here}/newer.cu TOOLKIT 12 FLAGS -arch=sm_90 -cudart shared)
cuda_program(older_shared12 ${here}/newer.cu TOOLKIT 12
             FLAGS -gencode arch=compute_80,code=sm_80 -cudart shared)
cuda_program(older_static13 ${here}/newer.cu FLAGS -gencode arch=compute_80,code=sm_80 ${stripped})
cuda_program(substitutes.ptx ${here}/substitutes.cu FLAGS -ptx -arch=sm_75)
cuda_program(substitutes.fatbin ${here}/substitutes.cu FLAGS -fatbin -arch=sm_75 -DWITH_VARIABLE)

host_program(driver_faults ${here}/driver_faults.c)
target_link_libraries(driver_faults PRIVATE standin_driver)
