add_subdirectory(common)
add_subdirectory(preload)
add_subdirectory(dryrun)
add_subdirectory(cli)
