folder_library(LINKS policy_device ${CMAKE_DL_LIBS})
