# The package tercet, as the target tercet_python_package.
# A wheel gets it from the component "python". For developers it is also laid
# out in the build folder, as links: put that folder's python/ on PYTHONPATH.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

set(package ${PROJECT_BINARY_DIR}/python/tercet)
nanobind_add_module(tercet_python NB_STATIC NB_SUPPRESS_WARNINGS NOMINSIZE
  core/federated.cpp core/generation.cpp core/module.cpp core/operations.cpp core/sessions.cpp
  core/tables.cpp core/values.cpp)
target_link_libraries(tercet_python PRIVATE tercet::tercet tercet_warnings)
target_compile_definitions(tercet_python PRIVATE TERCET_VERSION="${PROJECT_VERSION}")
target_compile_options(tercet_python PRIVATE -O1)  # it only passes calls on
set_target_properties(tercet_python PROPERTIES
  OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH $ORIGIN/native)

# The links of an earlier run may lead to files that are gone.
file(GLOB links ${package}/*)
foreach(link IN LISTS links)
  if(IS_SYMLINK ${link})
    file(REMOVE ${link})
  endif()
endforeach()
file(REMOVE_RECURSE ${package}/native)

# The module is imported without its package, so that building needs no NumPy.
nanobind_add_stub(tercet_python_package MODULE _core OUTPUT ${package}/_core.pyi
  PYTHON_PATH ${package} DEPENDS tercet_python)
add_dependencies(tercet_python_package tercet_command)
install(FILES ${package}/_core.pyi DESTINATION tercet COMPONENT python EXCLUDE_FROM_ALL)

# Puts a file or folder at `place` in the package.
function(tercet_package source place)
  cmake_path(GET place PARENT_PATH folder)
  cmake_path(GET place FILENAME name)
  file(MAKE_DIRECTORY ${package}/${folder})
  file(CREATE_LINK ${source} ${package}/${place} SYMBOLIC)
  if(IS_DIRECTORY ${source})
    install(DIRECTORY ${source}/ DESTINATION tercet/${place} COMPONENT python EXCLUDE_FROM_ALL
      PATTERN __pycache__ EXCLUDE PATTERN CMakeLists.txt EXCLUDE)
  else()
    install(FILES ${source} DESTINATION tercet/${folder} RENAME ${name} ${ARGN}
      COMPONENT python EXCLUDE_FROM_ALL)
  endif()
endfunction()

file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/tercet tercet/*)
list(REMOVE_ITEM modules __pycache__)
foreach(module IN LISTS modules)
  tercet_package(${CMAKE_CURRENT_SOURCE_DIR}/tercet/${module} ${module})
endforeach()
install(TARGETS tercet_python LIBRARY DESTINATION tercet COMPONENT python EXCLUDE_FROM_ALL)

set(executable PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE
  WORLD_READ WORLD_EXECUTE)
tercet_package(${PROJECT_BINARY_DIR}/tercet native/tercet ${executable})
tercet_package(${PROJECT_BINARY_DIR}/libtercet.so.${PROJECT_VERSION}
  native/libtercet.so.${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

# The LibTorch device fits one version of PyTorch. The package has its sources for any other.
if(TARGET tercet_torch)
  file(STRINGS ${TERCET_LIBTORCH}/include/torch/headeronly/version.h numbers
    REGEX "^#define TORCH_VERSION_(MAJOR|MINOR|PATCH) ")
  list(TRANSFORM numbers REPLACE ".* " "")
  list(JOIN numbers . torch_version)
  tercet_package(${PROJECT_BINARY_DIR}/src/torch/libtercet_torch.so.${PROJECT_VERSION}
    native/libtercet_torch-${torch_version}.so)
  add_dependencies(tercet_python_package tercet_torch)
  if(SKBUILD)  # It must not search the build's temporary folders. PyTorch is loaded before it.
    set_target_properties(tercet_torch PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN)
  endif()
endif()
tercet_package(${PROJECT_SOURCE_DIR}/src/torch native/device)
tercet_package(${PROJECT_SOURCE_DIR}/include native/include)
foreach(header rates.h require.h window.h)
  tercet_package(${PROJECT_SOURCE_DIR}/src/base/${header} native/base/${header})
endforeach()
