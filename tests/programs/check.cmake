# With nvcc's defaults: a static runtime, and only PTX for any GPU after Turing.
cuda_program(check_cases ${CMAKE_CURRENT_LIST_DIR}/check_cases.cu)
