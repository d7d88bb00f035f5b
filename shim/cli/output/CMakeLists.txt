folder_library(LINKS policy_audit shim_cli_common)

include(${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
foreach(file page.html style.css model.js verdicts.js memory.js view.js)
  get_filename_component(name ${file} NAME_WE)
  embed(shim_cli_output html_${name} ${CMAKE_CURRENT_SOURCE_DIR}/html/${file})
endforeach()
