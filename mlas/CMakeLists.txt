add_library(ortolan_mlas INTERFACE)
target_include_directories(ortolan_mlas INTERFACE ${PROJECT_SOURCE_DIR})
