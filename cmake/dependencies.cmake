# Finds the CUDA headers and the libraries that are linked in. scripts/setup installs them all.

set(CUVET_DEPS ${PROJECT_SOURCE_DIR}/build/deps CACHE PATH "Where scripts/setup put the toolkits")

find_path(CUVET_CUDA_INCLUDE cuda.h REQUIRED
          HINTS ${CUVET_DEPS}/cuda13 ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda
          PATH_SUFFIXES include nvidia/cu13/include) # the second is where NVIDIA's wheels put it
find_package(Threads REQUIRED)

# Static, so that the copies inside libcuvet.so cannot clash with the program's own.
foreach(name zstd lz4 z iberty)
  find_library(CUVET_LIB_${name} lib${name}.a REQUIRED)
  add_library(static::${name} STATIC IMPORTED GLOBAL)
  set_target_properties(static::${name} PROPERTIES IMPORTED_LOCATION ${CUVET_LIB_${name}})
endforeach()
