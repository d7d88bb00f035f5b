foreach(folder base log registry cache remedies results calls)
  add_subdirectory(${folder})
endforeach()
