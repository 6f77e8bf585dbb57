# First: limbsmith field '2^255-19' -o field

CFLAGS ?= -O2 -Wall
CPPFLAGS += -Ifield

# Make's own rules turn fe.S, or the portable fe.c, into fe.o.
halve: halve.o field/fe.o

halve.o: field/fe.h

# For --syntax nasm. The format is macho64 on macOS and win64 on Windows.
%.o: %.asm
	nasm -f elf64 $< -o $@
