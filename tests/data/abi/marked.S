// marked_call() calls machine.function with the arguments and the registers in `machine`, and writes the registers
// back. The layout is that of `struct machine` in caller.c.
#define FUNCTION machine
#define ARGUMENT(i) machine + 8 + 8 * i
#define GENERAL(i) machine + 56 + 8 * i
#define VECTOR(i) machine + 120 + 16 * (i - 6)
#define RESULT machine + 280
#define STACK machine + 288
#define STEPPING machine + 296

    .intel_syntax noprefix
    .text
    .globl marked_call, marked_return
marked_call:
    .irp register, rbx, rbp, r12, r13, r14, r15
    push \register
    .endr
    sub rsp, 56
    .set i, 0
    .irp register, rbx, rbp, r12, r13, r14, r15, rdi, rsi
    mov \register, [rip + GENERAL(i)]
    .set i, i + 1
    .endr
    .set i, 0
#if defined(LIMBSMITH_WINDOWS_ABI)
    .irp n, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    movups xmm\n, [rip + VECTOR(\n)]
    .endr
    .irp register, rcx, rdx, r8, r9, r10, r11
#else
    .irp register, rdi, rsi, rdx, rcx, r8, r9
#endif
    mov \register, [rip + ARGUMENT(i)]
    .set i, i + 1
    .endr
    // Windows takes the last two arguments from the stack.
    mov [rsp + 32], r10
    mov [rsp + 40], r11
    mov [rip + STACK], rsp
    pushfq
    mov rax, [rip + STEPPING]
    or [rsp], rax
    popfq
    call [rip + FUNCTION]
marked_return:
    mov [rip + RESULT], rax
    sub [rip + STACK], rsp
    .set i, 0
    .irp register, rbx, rbp, r12, r13, r14, r15, rdi, rsi
    mov [rip + GENERAL(i)], \register
    .set i, i + 1
    .endr
    .irp n, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    movups [rip + VECTOR(\n)], xmm\n
    .endr
    add rsp, 56
    .irp register, r15, r14, r13, r12, rbp, rbx
    pop \register
    .endr
    ret

    .section .note.GNU-stack,"",@progbits
