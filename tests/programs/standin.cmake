set(tour ${CMAKE_CURRENT_LIST_DIR}/standin_runtime.cu)
set(sm_90_only -gencode arch=compute_90,code=sm_90)
cuda_program(standin_runtime13 ${tour} FLAGS -cudart shared ${sm_90_only})
cuda_program(standin_runtime12 ${tour} TOOLKIT 12 FLAGS -cudart shared ${sm_90_only})
cuda_program(standin_per_thread ${tour}
             FLAGS -cudart shared ${sm_90_only} --default-stream per-thread)
cuda_program(standin_static ${tour} FLAGS ${sm_90_only})
cuda_program(standin_driver_api ${CMAKE_CURRENT_LIST_DIR}/standin_driver.cpp
             FLAGS -cudart none -lcuda)

# nvcc's default, a static runtime: in programs and in a library, with both toolkits.
set(call_site ${CMAKE_CURRENT_LIST_DIR}/call_site.cu)
cuda_program(standin_static12 ${tour} TOOLKIT 12 FLAGS ${sm_90_only} --default-stream per-thread)
cuda_program(libstatic13.so ${call_site} FLAGS -arch=sm_75 -shared -Xcompiler -fPIC)
cuda_program(libstatic12.so ${call_site} TOOLKIT 12 FLAGS -arch=sm_75 -shared -Xcompiler -fPIC)
cuda_program(call_site_profiled ${call_site} FLAGS -arch=sm_75 -Xcompiler -pg,-no-pie)

set(arrays ${CMAKE_CURRENT_LIST_DIR}/standin_arrays.cu)
cuda_program(standin_arrays13 ${arrays} FLAGS -arch=sm_75 -Wno-deprecated-declarations)
cuda_program(standin_arrays12 ${arrays} TOOLKIT 12 FLAGS -arch=sm_52 -Wno-deprecated-declarations)
cuda_program(standin_features ${CMAKE_CURRENT_LIST_DIR}/standin_features.cu FLAGS -arch=sm_75 -lcuda)

# Device code that must be linked: with PTX in both halves, and with none in the second.
set(caller ${CMAKE_CURRENT_LIST_DIR}/relocatable.cu)
set(callee ${CMAKE_CURRENT_LIST_DIR}/relocatable_callee.cu)
cuda_program(caller.o ${caller} FLAGS -dc -arch=sm_75)
cuda_program(callee.o ${callee} FLAGS -dc -arch=sm_75)
cuda_program(callee_sass.o ${callee} FLAGS -dc -gencode arch=compute_75,code=sm_75)
foreach(half callee callee_sass)
  cuda_program(relocatable_${half} ${caller} FLAGS -rdc=true -arch=sm_75 ${CUVET_PROGRAMS}/${half}.o
               DEPENDS program_${half}.o ${CUVET_PROGRAMS}/${half}.o)
endforeach()
