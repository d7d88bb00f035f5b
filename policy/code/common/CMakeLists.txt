folder_library(LINKS policy_base static::zstd static::lz4)
