cmake_minimum_required(VERSION 3.28)
project(lochan VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(LOCHAN_SANITIZER "" CACHE STRING "address, undefined or thread")
set(LOCHAN_DUCKDB "" CACHE PATH "A folder with DuckDB's lib, and the src/include and third_party of its source")

find_package(Arrow REQUIRED)
find_package(Parquet REQUIRED)
find_package(CLI11 REQUIRED)
find_package(GTest REQUIRED)
find_package(nlohmann_json REQUIRED)
foreach(library aws-cpp-sdk-s3 aws-cpp-sdk-core aws-crt-cpp aws-c-common azure-core azure-identity azure-storage-blobs
    azure-storage-common crypto curl deflate edit iconv orc roaring simdjson snappy sqlite3 ssl thrift z zstd)
  find_library(LIB_${library} ${library} REQUIRED)
endforeach()
find_library(LIB_duckdb duckdb PATHS ${LOCHAN_DUCKDB}/lib NO_DEFAULT_PATH REQUIRED)
# The PostgreSQL and MySQL clients are loaded when a catalog needs them, so they are on the run path but not linked.
find_library(LIB_pq pq REQUIRED)
find_library(LIB_mariadb mariadb PATH_SUFFIXES mariadb REQUIRED)
cmake_path(GET LIB_pq PARENT_PATH pq_directory)
cmake_path(GET LIB_mariadb PARENT_PATH mariadb_directory)

add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -Wno-missing-designated-field-initializers -fno-semantic-interposition)
add_link_options(-Wl,--as-needed)
# The precompiled header is named without its path and has no time in it, so that ccache serves every checkout.
add_compile_options("SHELL:-Xclang -fno-pch-timestamp")
include_directories(cmake)
if(LOCHAN_SANITIZER)
  add_compile_options(-fsanitize=${LOCHAN_SANITIZER} -fno-sanitize-recover=all -fno-omit-frame-pointer -g1 -O1)
  add_link_options(-fsanitize=${LOCHAN_SANITIZER})
endif()

include(cmake/sources.cmake)

# Everything below SQL. It links without DuckDB.
lochan_sources(core_sources src/base src/options src/schema src/http src/storage src/format src/lock src/table src/input src/catalog)
add_library(lochan_core STATIC ${core_sources})
target_include_directories(lochan_core PUBLIC include src)
target_link_libraries(lochan_core
  PUBLIC Arrow::arrow_shared nlohmann_json::nlohmann_json
  PRIVATE Parquet::parquet_shared ${LIB_iconv} ${LIB_simdjson} ${LIB_orc} ${LIB_sqlite3}
          ${LIB_crypto} ${LIB_curl} ${LIB_deflate} ${LIB_roaring} ${LIB_snappy} ${LIB_thrift} ${LIB_z} ${LIB_zstd}
          ${LIB_aws-cpp-sdk-s3} ${LIB_aws-cpp-sdk-core} ${LIB_aws-crt-cpp} ${LIB_aws-c-common}
          ${LIB_azure-storage-blobs} ${LIB_azure-storage-common} ${LIB_azure-identity} ${LIB_azure-core} ${CMAKE_DL_LIBS})
target_link_options(lochan_core INTERFACE "LINKER:-rpath,${pq_directory}:${mariadb_directory}")
target_precompile_headers(lochan_core PRIVATE <precompiled.h>)

# Statements. They reach DuckDB only through the module below.
lochan_sources(sql_sources src/session src/sql)
list(FILTER sql_sources EXCLUDE REGEX "/src/sql/duckdb/")
add_library(lochan_library SHARED ${sql_sources})
set_target_properties(lochan_library PROPERTIES OUTPUT_NAME lochan DEFINE_SYMBOL "")
target_include_directories(lochan_library PUBLIC include src)
target_link_libraries(lochan_library
  PUBLIC Arrow::arrow_shared nlohmann_json::nlohmann_json
  PRIVATE "$<LINK_LIBRARY:WHOLE_ARCHIVE,lochan_core>" ${CMAKE_DL_LIBS})
target_link_options(lochan_library PRIVATE -Wl,-Bsymbolic-functions)
target_precompile_headers(lochan_library REUSE_FROM lochan_core)

# Loaded at the first query.
lochan_sources(duckdb_sources src/sql/duckdb)
add_library(lochan_duckdb MODULE ${duckdb_sources})
set_target_properties(lochan_duckdb PROPERTIES DEFINE_SYMBOL "")
target_include_directories(lochan_duckdb SYSTEM PRIVATE
  ${LOCHAN_DUCKDB}/src/include ${LOCHAN_DUCKDB}/third_party/fmt/include)
target_link_libraries(lochan_duckdb PRIVATE ${LIB_duckdb} lochan_library)
target_precompile_headers(lochan_duckdb REUSE_FROM lochan_core)

# Loaded by `lochan serve`.
lochan_sources(server_sources src/server)
add_library(lochan_server MODULE ${server_sources})
set_target_properties(lochan_server PROPERTIES DEFINE_SYMBOL "")
target_link_libraries(lochan_server PRIVATE lochan_library ${LIB_ssl} ${LIB_crypto})
target_precompile_headers(lochan_server REUSE_FROM lochan_core)

lochan_sources(cli_sources src/cli)
add_executable(lochan ${cli_sources})
target_link_libraries(lochan PRIVATE lochan_library CLI11::CLI11 ${LIB_edit})
add_dependencies(lochan lochan_duckdb lochan_server)
# The loader searches libraries in this order for each of 40,000 symbols, so those that define most go first.
# lochan's own must precede Arrow's; see page_crc.cc.
target_link_options(lochan PRIVATE
  "SHELL:-Wl,--push-state,--no-as-needed -lstdc++ -lc $<TARGET_FILE:lochan_library> -larrow -lprotobuf -lorc"
  "SHELL:-laws-cpp-sdk-core -laws-cpp-sdk-s3 -lparquet -lcrypto -laws-c-common -Wl,--pop-state")
cmake_path(GET LIB_orc PARENT_PATH library_directory)
target_link_directories(lochan PRIVATE ${library_directory})
set_source_files_properties(src/cli/main.cc PROPERTIES
  COMPILE_DEFINITIONS LOCHAN_VERSION="${PROJECT_VERSION}" SKIP_PRECOMPILE_HEADERS ON)
target_precompile_headers(lochan REUSE_FROM lochan_core)

# The Python package, in python/lochan of the build directory.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module OPTIONAL_COMPONENTS Development.SABIModule)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)
lochan_sources(python_sources src/python)
nanobind_add_module(lochan_python STABLE_ABI NOMINSIZE NB_DOMAIN lochan NB_SUPPRESS_WARNINGS ${python_sources})
set_target_properties(lochan_python PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY python/lochan)
target_compile_definitions(lochan_python PRIVATE LOCHAN_VERSION="${PROJECT_VERSION}")
target_link_libraries(lochan_python PRIVATE lochan_library)
add_dependencies(lochan_python lochan_duckdb)
file(GLOB_RECURSE python_files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
  python/lochan/*.py python/lochan/*.pyi python/lochan/py.typed)
foreach(file ${python_files})
  cmake_path(GET file PARENT_PATH folder)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${file} ${PROJECT_BINARY_DIR}/${file} SYMBOLIC)
endforeach()

lochan_sources(test_sources tests/unit)
add_executable(lochan_tests EXCLUDE_FROM_ALL ${test_sources})
target_link_libraries(lochan_tests PRIVATE lochan_library ${LIB_snappy} GTest::gmock GTest::gtest_main)
add_dependencies(lochan_tests lochan_duckdb)
target_compile_options(lochan_tests PRIVATE -O0)
target_precompile_headers(lochan_tests PRIVATE <precompiled.h> <gmock/gmock.h>)

# The crash tests preload it, ahead of any sanitizer.
add_library(stop_at_call MODULE EXCLUDE_FROM_ALL tests/shim/stop_at_call.cc)
set_target_properties(stop_at_call PROPERTIES COMPILE_OPTIONS "-Wall;-Wextra" LINK_OPTIONS "")
target_link_libraries(stop_at_call PRIVATE ${CMAKE_DL_LIBS})
add_dependencies(lochan_tests stop_at_call)

add_executable(delete_index_bench EXCLUDE_FROM_ALL bench/delete_index_bench.cc)
target_link_libraries(delete_index_bench PRIVATE lochan_core)
add_executable(empty_program EXCLUDE_FROM_ALL bench/empty_program.cc)
get_target_property(program_link_options lochan LINK_OPTIONS)
target_link_options(empty_program PRIVATE ${program_link_options} -Wl,--no-as-needed)
target_link_directories(empty_program PRIVATE ${library_directory})
target_link_libraries(empty_program PRIVATE lochan_library ${LIB_edit})

# The fuzzers' entry points are compiled here only so that they cannot rot; tools/fuzz.py links them.
lochan_sources(fuzz_sources tests/fuzz)
add_library(lochan_fuzz_targets OBJECT EXCLUDE_FROM_ALL ${fuzz_sources})
target_link_libraries(lochan_fuzz_targets PRIVATE lochan_core)

set_target_properties(lochan_core lochan_library lochan_duckdb lochan_server lochan lochan_python lochan_tests
  PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)

include(cmake/packages.cmake)

# The shared precompiled header needs the same code model in programs as in libraries.
set_target_properties(lochan PROPERTIES POSITION_INDEPENDENT_CODE OFF)
target_compile_options(lochan PRIVATE -fPIC)
