# For a build with glibc-2.28.cmake: the command carries its libraries, since an old system has
# other versions of them, or none. Include it before the targets are defined.

set(CUVET_LINKED_INTO_COMMAND json archive bz2 lzma)
find_library(CUVET_LIB_json libjson-c.a REQUIRED)
foreach(name archive bz2 lzma)
  find_library(CUVET_LIB_${name} lib${name}.a REQUIRED)
endforeach()

# An archive, so that each binary takes only the parts that it lacks. It is named last in every link.
add_library(portable STATIC packaging/newer_glibc.c packaging/no_decryption.c)
string(APPEND CMAKE_C_STANDARD_LIBRARIES
       " ${CUVET_LIB_z} ${CUVET_LIB_bz2} ${CUVET_LIB_lzma} ${CUVET_LIB_zstd}"
       " ${PROJECT_BINARY_DIR}/libportable.a -lpthread -ldl -lrt")
link_libraries(portable)
