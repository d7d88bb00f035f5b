# The other inhabitants of a process that cuvet is loaded into.
set(here ${CMAKE_CURRENT_LIST_DIR})

host_program(loader_cases ${here}/loader_cases.c)
host_program(scoped_plugin SHARED ${here}/scoped_plugin.c)
host_program(second_preload SHARED ${here}/second_preload.c)
host_program(odd_inner SHARED ${here}/odd_driver.c)
target_compile_definitions(odd_inner PRIVATE INNER)
host_program(odd_driver SHARED ${here}/odd_driver.c)
set_target_properties(odd_driver PROPERTIES NO_SONAME ON)
target_link_options(odd_driver PRIVATE LINKER:-soname,libcuda.so.1 LINKER:-Bsymbolic)

foreach(copy 1 2)
  host_program(cudart-copy${copy} SHARED ${here}/runtime_copy.c)
  target_compile_definitions(cudart-copy${copy} PRIVATE COPY=${copy})
  target_link_options(cudart-copy${copy} PRIVATE LINKER:--version-script=${here}/runtime_copy.map)
  host_program(user_of_copy${copy} SHARED ${here}/runtime_copy.c)
  target_link_libraries(user_of_copy${copy} PRIVATE cudart-copy${copy})
endforeach()

foreach(major 12 13)
  cuda_program(plugin${major}.so ${here}/cuda_plugin.cu TOOLKIT ${major}
               FLAGS -arch=sm_90 -cudart shared -shared -Xcompiler -fPIC)
endforeach()

host_program(driver_plugin SHARED ${here}/driver_plugin.c)
host_program(stress ${here}/stress.c)
target_link_libraries(driver_plugin PRIVATE standin_driver)
target_link_libraries(stress PRIVATE standin_driver)

if(NOT CUVET_SANITIZE)
  foreach(sanitizer address thread)
    host_program(ordinary_${sanitizer} ${here}/ordinary.c)
    target_compile_options(ordinary_${sanitizer} PRIVATE -fsanitize=${sanitizer}
                                                         -Wno-unknown-pragmas)
    target_link_options(ordinary_${sanitizer} PRIVATE -fsanitize=${sanitizer})
  endforeach()
  host_program(ordinary_openmp ${here}/ordinary.c)
  target_compile_options(ordinary_openmp PRIVATE -fopenmp)
  target_link_options(ordinary_openmp PRIVATE -fopenmp)
endif()

preload_library(failing_preload ${here}/failing.c)
set_target_properties(failing_preload PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CUVET_PROGRAMS})
foreach(name malloc calloc realloc aligned_alloc strdup tsearch driver_open)
  target_link_options(failing_preload PRIVATE LINKER:--wrap=${name})
endforeach()

host_program(own_stubs_plugin SHARED ${here}/own_stubs_plugin.c)
target_compile_options(own_stubs_plugin PRIVATE -fno-inline)
host_program(hazard_plugin SHARED ${here}/hazard_plugin.c)
host_program(hazards ${here}/hazards.c)
target_link_libraries(hazard_plugin PRIVATE standin_driver)
target_link_libraries(hazards PRIVATE policy standin_driver)
