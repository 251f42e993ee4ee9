tercet_test(io SOURCES array_files_test.cpp columns_test.cpp csv_test.cpp npy_test.cpp LAYERS io)
