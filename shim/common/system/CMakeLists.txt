folder_library(LINKS policy_base Threads::Threads ${CMAKE_DL_LIBS})
