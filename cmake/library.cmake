# The shared library tercet::tercet: every layer, exporting only what include/tercet declares.
get_property(layers GLOBAL PROPERTY TERCET_LAYERS)
add_library(tercet_library SHARED)
add_library(tercet::tercet ALIAS tercet_library)
foreach(layer IN LISTS layers)
  target_sources(tercet_library PRIVATE $<TARGET_OBJECTS:${layer}>)
endforeach()
target_link_libraries(tercet_library PRIVATE ${layers})
if(NOT CMAKE_CXX_FLAGS MATCHES -fsanitize)  # whose runtime Clang links into the program alone
  target_link_options(tercet_library PRIVATE LINKER:--no-undefined)
endif()
target_compile_features(tercet_library PUBLIC cxx_std_20)
target_include_directories(tercet_library PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set_target_properties(tercet_library PROPERTIES
  OUTPUT_NAME tercet EXPORT_NAME tercet LINKER_LANGUAGE CXX
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/tercet)
write_basic_package_version_file(tercet-config-version.cmake COMPATIBILITY AnyNewerVersion)
configure_file(cmake/tercet-config.cmake.in tercet-config.cmake @ONLY)
install(TARGETS tercet_library EXPORT tercet)
install(DIRECTORY include/tercet TYPE INCLUDE PATTERN torch.h EXCLUDE)
install(EXPORT tercet NAMESPACE tercet:: FILE tercet-targets.cmake DESTINATION ${package_folder})
install(FILES ${PROJECT_BINARY_DIR}/tercet-config.cmake ${PROJECT_BINARY_DIR}/tercet-config-version.cmake
  DESTINATION ${package_folder})
