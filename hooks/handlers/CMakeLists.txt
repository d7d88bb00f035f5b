folder_library(OBJECT LINKS hooks_loader)
