# First: limbsmith field '2^255-19' -o field
cmake_minimum_required(VERSION 3.16)
project(halve C)

if(EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/field/fe.asm")
  # --syntax nasm, which is the one to use with MSVC
  enable_language(ASM_NASM)
  add_library(fe STATIC field/fe.asm)
else()
  enable_language(ASM)
  add_library(fe STATIC field/fe.S)
endif()
target_include_directories(fe INTERFACE field)
set_target_properties(fe PROPERTIES LINKER_LANGUAGE C)

add_executable(halve ../make/halve.c)
target_link_libraries(halve PRIVATE fe)
