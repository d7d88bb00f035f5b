foreach(folder base log registry cache remedies calls)
  add_subdirectory(${folder})
endforeach()
