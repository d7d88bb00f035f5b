# GCC's libbacktrace, with three imports renamed so that debug_info.c decides which file it reads
# and how much memory it gets. The header is copied because only GCC searches its folder.
execute_process(COMMAND ${CMAKE_C_COMPILER} -print-libgcc-file-name OUTPUT_VARIABLE libgcc
                OUTPUT_STRIP_TRAILING_WHITESPACE)
get_filename_component(gcc_folder ${libgcc} DIRECTORY)
file(GLOB system_gccs /usr/lib/gcc/*/*)
find_library(CUVET_LIB_backtrace libbacktrace.a REQUIRED HINTS ${gcc_folder} PATHS ${system_gccs})
get_filename_component(backtrace_folder ${CUVET_LIB_backtrace} DIRECTORY)
find_file(CUVET_BACKTRACE_HEADER backtrace.h REQUIRED HINTS ${backtrace_folder}/include)

set(own ${PROJECT_BINARY_DIR}/backtrace)
configure_file(${CUVET_BACKTRACE_HEADER} ${own}/backtrace.h COPYONLY)
execute_process(
  COMMAND ${CMAKE_OBJCOPY} --enable-deterministic-archives
          --redefine-sym dl_iterate_phdr=debug_info_objects
          --redefine-sym mmap=debug_info_mmap
          --redefine-sym munmap=debug_info_munmap ${CUVET_LIB_backtrace} ${own}/renamed.a
  COMMAND_ERROR_IS_FATAL ANY)
file(COPY_FILE ${own}/renamed.a ${own}/libbacktrace.a ONLY_IF_DIFFERENT)
add_library(static::backtrace STATIC IMPORTED GLOBAL)
set_target_properties(static::backtrace PROPERTIES IMPORTED_LOCATION ${own}/libbacktrace.a)
target_include_directories(shim_preload_log SYSTEM PRIVATE ${own})
