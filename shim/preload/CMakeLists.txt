add_subdirectory(log)
add_subdirectory(calls)
