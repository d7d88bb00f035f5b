# Derives each stand-in's exports from the CUDA headers, into a folder of the build:
#   unmodelled.c  a weak "not modelled" for every call, which a real definition overrides
#   per_thread.c  the _ptsz and _ptds twins, each of which calls its plain form
#   statuses.c    the name of every error code
#   exports.map   the version script
#   entries.def   (driver) ENTRY(name, version, per_thread, export) for cuGetProcAddress

set(identifier "[A-Za-z0-9_]+")

file(STRINGS ${CUVET_CUDA_INCLUDE}/cuda.h cuda_version REGEX "^#define CUDA_VERSION ")
string(REGEX MATCH "[0-9]+" cuda_version "${cuda_version}")
if(cuda_version LESS 13000)
  message(FATAL_ERROR "The dry run needs CUDA 13 headers; ${CUVET_CUDA_INCLUDE} has ${cuda_version}")
endif()

function(write_if_changed path content)
  file(CONFIGURE OUTPUT ${path} CONTENT "${content}" @ONLY)
endfunction()

# The header after preprocessing, on one line and without the characters that split CMake's lists.
function(preprocess result header)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${header})
  execute_process(COMMAND ${CMAKE_C_COMPILER} -E -P -w -x c -I${CUVET_CUDA_INCLUDE} ${ARGN}
                          ${PROJECT_SOURCE_DIR}/${header}
                  OUTPUT_VARIABLE text COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX REPLACE "[][; \n]+" " " text "${text}")
  set(${result} "${text}" PARENT_SCOPE)
endfunction()

# The calls in graphics headers, which cannot be preprocessed without those of the graphics APIs.
function(append_interop_calls list marker)
  foreach(header ${ARGN})
    if(EXISTS ${CUVET_CUDA_INCLUDE}/${header})
      file(READ ${CUVET_CUDA_INCLUDE}/${header} text)
      string(REGEX MATCHALL "${marker} +cu${identifier}" found "${text}")
      list(TRANSFORM found REPLACE "^${marker} +" "")
      list(APPEND ${list} ${found})
    endif()
  endforeach()
  set(${list} ${${list}} PARENT_SCOPE)
endfunction()

function(append_twin code type name suffix parameters)
  string(REGEX MATCHALL "${identifier} ?[,)]" arguments "${parameters}")
  list(JOIN arguments "" arguments)
  set(${code} "${${code}}PER_THREAD_TWIN(${type}, ${name}${suffix}, ${parameters}, ${name}(${arguments})\n"
      PARENT_SCOPE)
endfunction()

function(write_exports folder header names twins statuses node)
  list(REMOVE_DUPLICATES names)
  list(TRANSFORM names REPLACE ".+" "UNMODELLED(\\0)\n")
  list(TRANSFORM statuses REPLACE " ?(${identifier}) =" "{\\1, \"\\1\"},\n")
  list(JOIN names "" names)
  list(JOIN statuses "" statuses)
  write_if_changed(${folder}/unmodelled.c "#include \"shim/dryrun/common/trouble.h\"\n${names}")
  write_if_changed(${folder}/per_thread.c
                   "#include \"${header}\"\n#include \"shim/dryrun/common/per_thread.h\"\n${twins}")
  write_if_changed(${folder}/statuses.c
                   "#include \"${header}\"\n#include \"shim/dryrun/common/status.h\"
const struct wording status_names[] = {\n${statuses}};
const size_t status_name_count = sizeof status_names / sizeof status_names[0];\n")
  write_if_changed(${folder}/exports.map "${node} { global: cu*; __cuda*; __gmon_start__; local: *; };\n")
endfunction()

# cudaTypedefs.h gives the CUDA versions in which a call changed, and cuda.h its _vN exports.
# The newest version goes with the newest export, and so on backwards.
function(write_driver_entries folder exports)
  file(READ ${CUVET_CUDA_INCLUDE}/cudaTypedefs.h text)
  string(REGEX MATCHALL "PFN_cu[A-Za-z0-9]+_v[0-9]+(_pt..)?" types "${text}")
  list(APPEND types PFN_cuProfilerStart_v4000 PFN_cuProfilerStop_v4000)
  list(REMOVE_DUPLICATES types)
  list(SORT types COMPARE NATURAL ORDER DESCENDING)
  foreach(export ${exports})
    string(REGEX MATCH "^([A-Za-z0-9]+)(_v[0-9])?(_pt..)?$" matched ${export})
    list(APPEND forms_${CMAKE_MATCH_1}${CMAKE_MATCH_3} "1${CMAKE_MATCH_2}:${export}")
  endforeach()
  foreach(type ${types})
    string(REGEX MATCH "^PFN_([A-Za-z0-9]+)_v([0-9]+)(_pt..)?$" matched ${type})
    set(row "${CMAKE_MATCH_1}, ${CMAKE_MATCH_2}, false")
    if(CMAKE_MATCH_3)
      set(row "${CMAKE_MATCH_1}, ${CMAKE_MATCH_2}, true")
    endif()
    set(forms forms_${CMAKE_MATCH_1}${CMAKE_MATCH_3})
    if(${forms})
      list(REMOVE_DUPLICATES ${forms})
      list(SORT ${forms})
      list(POP_BACK ${forms} form)
      string(REGEX REPLACE ".*:" "" export ${form})
      string(APPEND rows "ENTRY(${row}, ${export})\n")
    endif()
  endforeach()
  write_if_changed(${folder}/entries.def "${rows}")
endfunction()

function(write_driver_exports folder)
  set(header shim/dryrun/common/driver_api.h)
  preprocess(text ${header})
  string(REGEX MATCHALL "CUresult cu${identifier} ?\\([^)]*\\)" prototypes "${text}")
  foreach(prototype ${prototypes})
    string(REGEX MATCH "(cu${identifier}) ?(\\(.*)" matched "${prototype}")
    set(export ${CMAKE_MATCH_1})
    set(parameters "${CMAKE_MATCH_2}")
    if(NOT export MATCHES "^(.*)(_pt..)$")
      list(APPEND names ${export})
    elseif(NOT export IN_LIST exports)
      append_twin(twins CUresult ${CMAKE_MATCH_1} ${CMAKE_MATCH_2} "${parameters}")
    endif()
    list(APPEND exports ${export})
  endforeach()
  append_interop_calls(names CUDAAPI cudaGL.h cudaEGL.h cudaVDPAU.h)
  string(REGEX MATCHALL " CUDA_(SUCCESS|ERROR_${identifier}) =" statuses "${text}")
  write_exports(${folder} ${header} "${names}" "${twins}" "${statuses}" "")
  write_driver_entries(${folder} "${exports}")
endfunction()

function(write_runtime_exports folder major)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS forwards12.def)
  set(header shim/dryrun/runtime/api.h)
  preprocess(text ${header} -DRUNTIME_MAJOR=${major})
  file(READ ${CUVET_CUDA_INCLUDE}/cuda_runtime_api.h source)
  string(REGEX MATCHALL "__CUDART_API_PT..\\(cuda[A-Za-z0-9]+" marks "${source}")
  foreach(mark ${marks} "PTSZ(__cudaLaunchKernel")
    string(REGEX MATCH "(PT..)\\((.*)" matched ${mark})
    string(TOLOWER _${CMAKE_MATCH_1} suffix_of_${CMAKE_MATCH_2})
  endforeach()
  string(REGEX MATCHALL "cudaError_t _*cuda${identifier} ?\\([^)]*\\)" prototypes "${text}")
  foreach(prototype ${prototypes})
    string(REGEX MATCH " ((_*cuda[A-Za-z0-9]+)(_v[0-9])?) ?(\\(.*)" matched "${prototype}")
    list(APPEND names ${CMAKE_MATCH_1})
    if(suffix_of_${CMAKE_MATCH_2})
      append_twin(twins cudaError_t ${CMAKE_MATCH_1} ${suffix_of_${CMAKE_MATCH_2}} "${CMAKE_MATCH_4}")
    endif()
  endforeach()
  append_interop_calls(names CUDARTAPI cuda_gl_interop.h cuda_egl_interop.h cuda_vdpau_interop.h)
  string(REGEX MATCHALL " cuda(Success|Error${identifier}) =" statuses "${text}")
  write_exports(${folder} ${header} "${names}" "${twins}" "${statuses}" libcudart.so.${major})
endfunction()
