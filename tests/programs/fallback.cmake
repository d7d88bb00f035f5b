# Ordinary programs that are built for sm_120 alone.
set(here ${CMAKE_CURRENT_LIST_DIR})
cuda_program(fallback_sort ${here}/fallback_sort.cu FLAGS -arch=sm_120)
cuda_program(fallback_registers ${here}/fallback_registers.cu FLAGS -arch=sm_120 -maxrregcount=64)
cuda_program(fallback_callee.o ${here}/fallback_callee.cu FLAGS -dc -arch=sm_120)
cuda_program(fallback_linked ${here}/fallback_caller.cu
             FLAGS -rdc=true -arch=sm_120 ${CUVET_PROGRAMS}/fallback_callee.o
             DEPENDS program_fallback_callee.o ${CUVET_PROGRAMS}/fallback_callee.o)
cuda_program(fallback_link_input.o ${here}/fallback_link_input.cu FLAGS -dc -arch=sm_120)
cuda_program(fallback_producer.o ${here}/fallback_dependent.cu
             FLAGS -c -DPRODUCER -gencode arch=compute_75,code=sm_75 -gencode arch=compute_90,code=compute_90)
cuda_program(fallback_dependent ${here}/fallback_dependent.cu
             FLAGS -arch=sm_120 ${CUVET_PROGRAMS}/fallback_producer.o
             DEPENDS program_fallback_producer.o ${CUVET_PROGRAMS}/fallback_producer.o)
cuda_program(fallback_locks.o ${here}/fallback_locks.cu FLAGS -c -DKERNEL=second -arch=sm_120)
cuda_program(fallback_locks ${here}/fallback_locks.cu
             FLAGS -DKERNEL=first -DWITH_MAIN -arch=sm_120 ${CUVET_PROGRAMS}/fallback_locks.o
             DEPENDS program_fallback_locks.o ${CUVET_PROGRAMS}/fallback_locks.o)
