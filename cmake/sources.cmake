# A file spends most of its compile time on headers and templates that its neighbours use too. So the files of one
# folder are compiled together, in groups that are small enough for a quick rebuild. It follows that two files of one
# folder cannot define the same private name; `./run lint` reads each folder whole, and finds any that do.
set(LOCHAN_GROUP_BYTES 36000 CACHE STRING "How much source is compiled as one unit; 0 compiles each file alone")

# Sets `out` to the source files below the folders that follow it, and puts each in its group.
function(lochan_sources out)
  list(TRANSFORM ARGN APPEND "/*.cc")
  file(GLOB_RECURSE files CONFIGURE_DEPENDS ${ARGN})
  foreach(file ${files})
    cmake_path(GET file PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    string(MAKE_C_IDENTIFIER ${folder} folder)
    if(NOT DEFINED number_${folder})
      set(number_${folder} 0)
      set(bytes_${folder} 0)
    endif()
    file(SIZE ${file} size)
    math(EXPR bytes_${folder} "${bytes_${folder}} + ${size}")
    if(bytes_${folder} GREATER LOCHAN_GROUP_BYTES)
      math(EXPR number_${folder} "${number_${folder}} + 1")
      set(bytes_${folder} ${size})
    endif()
    set_source_files_properties(${file} PROPERTIES UNITY_GROUP ${folder}_${number_${folder}})
  endforeach()
  set(${out} ${files} PARENT_SCOPE)
endfunction()
