set(here ${CMAKE_CURRENT_LIST_DIR})
set(hopper_part ${CUVET_PROGRAMS}/adapting_hopper.o)
set(flags -gencode arch=compute_75,code=sm_75 -gencode arch=compute_80,code=sm_80
          -gencode arch=compute_90,code=sm_90 ${hopper_part})

cuda_program(adapting_hopper.o ${here}/adapting_hopper.cu FLAGS -c -gencode arch=compute_90,code=sm_90)
cuda_program(adapting_shared ${here}/adapting.cu FLAGS ${flags} -cudart shared -g
             DEPENDS program_adapting_hopper.o ${hopper_part})
cuda_program(adapting_static ${here}/adapting.cu FLAGS ${flags} -DWITHOUT_PROPERTIES
             DEPENDS program_adapting_hopper.o ${hopper_part})
cuda_program(adapting_static_asking ${here}/adapting.cu FLAGS ${flags}
             DEPENDS program_adapting_hopper.o ${hopper_part})
