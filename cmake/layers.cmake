add_library(tercet_warnings INTERFACE)
target_compile_options(tercet_warnings INTERFACE
  -Wall -Wextra -Wpedantic -Wshadow -Wnon-virtual-dtor -Wno-missing-field-initializers
  # GCC 12 reports overlaps and overruns that are not there in std::string and std::vector.
  $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict -Wno-stringop-overread>
  $<$<BOOL:${TERCET_WERROR}>:-Werror>)

# tercet_sources(TARGET [ALONE ...] [EXCEPT ...])
#
# Gives the target every source file in and under the current folder. Under CMAKE_UNITY_BUILD the
# files of one folder are compiled as one, so the standard library's templates are instantiated once
# for all of them. Their private names must therefore differ. ALONE lists files that stay apart,
# and EXCEPT those that another target has.
function(tercet_sources target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "ALONE;EXCEPT")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
  list(REMOVE_ITEM sources ${arg_EXCEPT})
  target_sources(${target} PRIVATE ${sources})
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  list(REMOVE_ITEM sources ${arg_ALONE})
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    string(MAKE_C_IDENTIFIER ${target}/${folder} group)
    set_property(SOURCE ${source} PROPERTY UNITY_GROUP ${group})
  endforeach()
endfunction()

# tercet_layer(NAME [HOT] [ALONE ...] [LAYERS ...] [LIBRARIES ...])
#
# Makes the current folder the library tercet_NAME. Its headers are included as "NAME/header.h"
# through a link in an include path of its own, so including a layer that is not below this one
# fails to compile. LIBRARIES stay private to the layer. Only a HOT layer, which has loops over
# elements, is worth the compiler's time for full optimisation.
function(tercet_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg HOT "" "ALONE;LAYERS;LIBRARIES")
  set(path ${PROJECT_BINARY_DIR}/layers/${name})
  file(MAKE_DIRECTORY ${path})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${path}/${name} SYMBOLIC)
  list(TRANSFORM arg_LAYERS PREPEND tercet_)

  add_library(tercet_${name} STATIC)
  tercet_sources(tercet_${name} ALONE ${arg_ALONE})
  target_include_directories(tercet_${name} PUBLIC ${path} ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(tercet_${name} PUBLIC ${arg_LAYERS} PRIVATE ${arg_LIBRARIES} tercet_warnings)
  if(NOT arg_HOT)
    target_compile_options(tercet_${name} PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O1>)
  endif()
  set_property(GLOBAL APPEND PROPERTY TERCET_LAYERS tercet_${name})
endfunction()
