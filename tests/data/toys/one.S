#include "crypto_asm_hidden.h"
    .section .rodata
    .globl CRYPTO_SHARED_NAMESPACE(one)
    ASM_HIDDEN CRYPTO_SHARED_NAMESPACE(one)
CRYPTO_SHARED_NAMESPACE(one):
    .quad 1
    .section .note.GNU-stack, "", @progbits
