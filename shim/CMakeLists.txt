# What the preload, the stand-ins and the command share. Each takes only the members that it calls.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/shim/(cli|dryrun)/")
add_library(shim STATIC ${sources})
include(journal/backtrace.cmake)
target_link_libraries(shim PUBLIC policy static::iberty static::inih static::backtrace Threads::Threads
                                  ${CMAKE_DL_LIBS})

add_subdirectory(cli)
add_subdirectory(dryrun)
