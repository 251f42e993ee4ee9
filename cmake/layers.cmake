add_library(tercet_warnings INTERFACE)
target_compile_options(tercet_warnings INTERFACE
  -Wall -Wextra -Wpedantic -Wshadow -Wnon-virtual-dtor -Wno-missing-field-initializers
  # GCC 12 reports overlaps and overruns that are not there in std::string and std::vector.
  $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict -Wno-stringop-overread>
  $<$<BOOL:${TERCET_WERROR}>:-Werror>)

# tercet_layer(NAME SOURCES ... [LAYERS ...] [LIBRARIES ...])
#
# Makes the current folder the library tercet_NAME. Its headers are included as "NAME/header.h"
# through a link in an include path of its own, so including a layer that is not below this one
# fails to compile. LIBRARIES stay private to the layer.
function(tercet_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LAYERS;LIBRARIES")
  set(path ${PROJECT_BINARY_DIR}/layers/${name})
  file(MAKE_DIRECTORY ${path})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${path}/${name} SYMBOLIC)
  list(TRANSFORM arg_LAYERS PREPEND tercet_)

  add_library(tercet_${name} STATIC ${arg_SOURCES})
  target_include_directories(tercet_${name} PUBLIC ${path} ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(tercet_${name} PUBLIC ${arg_LAYERS} PRIVATE ${arg_LIBRARIES} tercet_warnings)
  set_property(GLOBAL APPEND PROPERTY TERCET_LAYERS tercet_${name})
endfunction()
