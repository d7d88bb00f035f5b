cuda_program(example_faults faults.cu
             FLAGS -g -cudart shared -arch=sm_75 -gencode arch=compute_90,code=sm_90)
cuda_program(example_fallback fallback.cu FLAGS -arch=sm_120)
cuda_program(example_portable portable.cu FLAGS -g)
