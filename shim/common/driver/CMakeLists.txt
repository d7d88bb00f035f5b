folder_library(LINKS policy_rules ${CMAKE_DL_LIBS})
