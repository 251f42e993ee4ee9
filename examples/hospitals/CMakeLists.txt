cmake_minimum_required(VERSION 3.22)
project(analyst LANGUAGES CXX)

if(NOT TARGET tercet::tercet)
  find_package(tercet REQUIRED)
endif()
add_executable(analyst analyst.cpp)
target_link_libraries(analyst PRIVATE tercet::tercet)
