# Inputs for the tests of the readers and of `cuvet audit`.
set(here ${CMAKE_CURRENT_LIST_DIR})
set(pair -gencode arch=compute_75,code=sm_75 -gencode arch=compute_90a,code=[sm_90a,compute_90a])

cuda_program(reader_facts.fatbin ${here}/reader_facts.cu
             FLAGS -fatbin ${pair} -gencode arch=compute_100f,code=sm_100f --compress-mode size)
cuda_program(reader_facts12.fatbin ${here}/reader_facts.cu TOOLKIT 12
             FLAGS -fatbin ${pair} -Xfatbin -compress-all)
