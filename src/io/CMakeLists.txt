tercet_layer(io
  SOURCES array_files.cpp cells.cpp columns.cpp csv.cpp layout.cpp npy.cpp npz.cpp other_formats.cpp
          pictures.cpp pixels.cpp selection.cpp spelling.cpp table_options.cpp
  LAYERS base
  LIBRARIES ${ZIP_LIBRARY} ${SPNG_LIBRARY} ${JPEG_LIBRARY} ${EXIF_LIBRARY})
