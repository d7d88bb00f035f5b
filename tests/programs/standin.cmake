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
