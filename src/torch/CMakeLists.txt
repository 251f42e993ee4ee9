# The shared library tercet::torch. It uses only the public API, and base's header-only helpers.
include(${PROJECT_SOURCE_DIR}/cmake/libtorch.cmake)

# LibTorch's include/ may have a newer fmt than the system's, and it then comes first.
add_library(tercet_torch_fmt INTERFACE)
target_link_libraries(tercet_torch_fmt INTERFACE fmt::fmt-header-only)
target_compile_definitions(tercet_torch_fmt INTERFACE FMT_DEPRECATED_HEAVY_CORE)

add_library(tercet_torch SHARED)
tercet_sources(tercet_torch)
add_library(tercet::torch ALIAS tercet_torch)
target_include_directories(tercet_torch PRIVATE . ${PROJECT_BINARY_DIR}/layers/base)
target_link_libraries(tercet_torch PUBLIC tercet::tercet tercet_libtorch
  PRIVATE tercet_torch_fmt tercet_warnings)
# It only records, and more would cost minutes of compiling.
target_compile_options(tercet_torch PRIVATE -O1)
# Linking it is what registers the device.
target_link_options(tercet_torch PRIVATE LINKER:--no-undefined INTERFACE LINKER:--no-as-needed)
set_target_properties(tercet_torch PROPERTIES
  EXPORT_NAME torch INSTALL_RPATH "$ORIGIN;${TERCET_LIBTORCH}/lib"
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

install(TARGETS tercet_torch EXPORT tercet_torch COMPONENT torch)
install(FILES ${PROJECT_SOURCE_DIR}/include/tercet/torch.h
  DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/tercet COMPONENT torch)
install(EXPORT tercet_torch NAMESPACE tercet:: FILE torch-targets.cmake
  DESTINATION ${package_folder} COMPONENT torch)
# The device works only with the LibTorch that it was built for.
file(CONFIGURE OUTPUT torch-folder.cmake CONTENT "set(TERCET_LIBTORCH \"${TERCET_LIBTORCH}\")\n")
install(FILES ${PROJECT_SOURCE_DIR}/cmake/libtorch.cmake ${CMAKE_CURRENT_BINARY_DIR}/torch-folder.cmake
  DESTINATION ${package_folder} COMPONENT torch)
