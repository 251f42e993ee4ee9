tercet_layer(io
  SOURCES array_files.cpp cells.cpp csv.cpp headings.cpp npy.cpp npz.cpp pictures.cpp pixels.cpp
          spelling.cpp
  LAYERS base
  LIBRARIES ${ZIP_LIBRARY} ${SPNG_LIBRARY} ${TURBOJPEG_LIBRARY} ${EXIF_LIBRARY})
