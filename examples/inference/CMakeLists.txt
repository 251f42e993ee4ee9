cmake_minimum_required(VERSION 3.22)
project(classify LANGUAGES CXX)

if(NOT TARGET tercet::tercet)
  find_package(tercet REQUIRED)
endif()
add_executable(classify classify.cpp)
target_link_libraries(classify PRIVATE tercet::tercet)
