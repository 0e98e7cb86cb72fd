# CMake reads this after the tree's project(). It builds the probe like the tree's own program: from
# the same objects, with the same options and libraries.
include_guard(GLOBAL)

foreach(language C CXX CUDA)
  set(CMAKE_${language}_COMPILER_LAUNCHER sh "${CMAKE_CURRENT_LIST_DIR}/launcher.sh")
endforeach()
set(CMAKE_CXX_LINKER_LAUNCHER ${CMAKE_CXX_COMPILER_LAUNCHER})

# The tree turns half precision on with cuDNN, and has no option to turn it off.
function(edgebench_without_half folder)
  get_property(defines DIRECTORY "${folder}" PROPERTY COMPILE_DEFINITIONS)
  list(REMOVE_ITEM defines CUDNN_HALF)
  set_property(DIRECTORY "${folder}" PROPERTY COMPILE_DEFINITIONS ${defines})
  get_property(children DIRECTORY "${folder}" PROPERTY SUBDIRECTORIES)
  foreach(child IN LISTS children)
    edgebench_without_half("${child}")
  endforeach()
endfunction()

function(edgebench_add_programs)
  if(NOT EDGEBENCH_HALF)
    edgebench_without_half("${CMAKE_SOURCE_DIR}")
  endif()
  get_target_property(objects darknetcli SOURCES)
  list(FILTER objects INCLUDE REGEX TARGET_OBJECTS)
  separate_arguments(defines UNIX_COMMAND "${EDGEBENCH_DEFINES}")
  separate_arguments(wraps UNIX_COMMAND "${EDGEBENCH_WRAPS}")
  foreach(name probe frames)
    set_source_files_properties(edgebench/${name}.c PROPERTIES LANGUAGE CXX)
    add_executable(edgebench-${name} edgebench/${name}.c ${objects})
    foreach(property COMPILE_DEFINITIONS COMPILE_OPTIONS INCLUDE_DIRECTORIES LINK_LIBRARIES
                     LINK_OPTIONS INTERPROCEDURAL_OPTIMIZATION CUDA_ARCHITECTURES
                     CUDA_SEPARABLE_COMPILATION CUDA_RESOLVE_DEVICE_SYMBOLS)
      get_property(value TARGET darknetcli PROPERTY ${property})
      set_property(TARGET edgebench-${name} PROPERTY ${property} ${value})
    endforeach()
    target_compile_definitions(edgebench-${name} PRIVATE ${defines})
    target_link_options(edgebench-${name} PRIVATE ${wraps})
  endforeach()
  target_compile_definitions(edgebench-frames PRIVATE EB_FRAMES)
endfunction()

cmake_language(DEFER CALL edgebench_add_programs)
