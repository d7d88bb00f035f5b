# embed(TARGET NAME FILE) compiles a text file into TARGET as `const char NAME[]`, ending in NUL.
function(embed target name file)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(READ ${file} hex HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${hex}")
  file(CONFIGURE OUTPUT ${name}.c CONTENT "const char @name@[] = \"@bytes@\";\n" @ONLY)
  target_sources(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${name}.c)
endfunction()
