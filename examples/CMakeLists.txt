add_executable(own_pruner own_pruner.cpp)
target_link_libraries(own_pruner PRIVATE stillframe::stillframe)
