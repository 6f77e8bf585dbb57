// Calls every function of a field the way a strict caller may. Usage: caller registers|buffers|unwind|stack
// It prints a line for each function, and exits with 1 at the first fault. The test writes calls.h from fe.h.
#define _GNU_SOURCE
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>
#include <unwind.h>
#include <xmmintrin.h>

#include "fe.h"

#if defined(LIMBSMITH_WINDOWS_ABI)
enum { PRESERVED = 8, VECTORS = 10 };
#else
enum { PRESERVED = 6, VECTORS = 0 };
#endif
enum { PAGE = 4096, ROOM = 2 * PAGE, STACK = 64 * PAGE, TRAP_FLAG = 0x100, JUNK = 0xa5 };

// A parameter of size 0 is an unsigned int.
struct parameter { size_t size, alignment; int element, written; };
static const struct call {
    const char *name;
    void (*function)(void);
    int returns, count;
    struct parameter parameters[6];
} calls[] = {
#include "calls.h"
}, *call;

struct machine {
    void (*function)(void);
    uint64_t arguments[6], general[8], vectors[10][2], result, stack, stepping;
} machine;
void marked_call(void), marked_return(void);

static uint8_t *rooms[6];
static _Alignas(8) uint8_t samples[6][ROOM];
static struct machine before;
static unsigned long count;

static void require(int holds, const char *what)
{
    if (holds) return;
    fprintf(stderr, "%s: %s\n", call->name, what);
    _exit(1);
}

static uint8_t *reserve(size_t size)
{
    return (uint8_t *)mmap(NULL, size + 2 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + PAGE;
}

static void handle(int signal, void (*handler)(int, siginfo_t *, void *))
{
    static char room[16 * PAGE];
    sigaltstack(&(stack_t){.ss_sp = room, .ss_size = sizeof room}, NULL);
    sigaction(signal, &(struct sigaction){.sa_sigaction = handler, .sa_flags = SA_SIGINFO | SA_ONSTACK}, NULL);
}

static void prepare(void (*function)(void))
{
    memset(&machine, 0, sizeof machine);
    for (size_t i = 8; i < offsetof(struct machine, result); i++) ((uint8_t *)&machine)[i] = (uint8_t)rand();
    machine.function = function;
}

static void run(void)
{
    unsigned mxcsr = _mm_getcsr();

    before = machine;
    marked_call();
    require(!memcmp(machine.general, before.general, 8 * PRESERVED), "changed a general register");
    require(!memcmp(machine.vectors, before.vectors, sizeof machine.vectors[0] * VECTORS), "changed an xmm register");
    require(!machine.stack && _mm_getcsr() == mxcsr, "changed rsp or MXCSR");
}

// Places each buffer `gap` bytes from the start or the end of its room, and returns a hash of what the call gives.
static uint64_t attempt(size_t gap, int at_end, void (*runner)(void))
{
    uint64_t hash = 0;
    size_t starts[6];

    prepare(call->function);
    for (int i = 0; i < call->count; i++) {
        const struct parameter *x = &call->parameters[i];
        machine.arguments[i] = machine.arguments[i] << 32 | (i + 3); // the ABI leaves the upper half undefined
        if (!x->size) continue;
        starts[i] = at_end ? ROOM - x->size - gap / x->alignment * x->alignment : gap / x->alignment * x->alignment;
        mprotect(rooms[i], ROOM, PROT_READ | PROT_WRITE);
        memset(rooms[i], JUNK, ROOM);
        machine.arguments[i] = (uintptr_t)memcpy(rooms[i] + starts[i], samples[x->element ? i : 5], x->size);
        if (!x->written) mprotect(rooms[i], ROOM, PROT_READ);
    }
    runner();
    for (int i = 0; i < call->count; i++) {
        for (size_t j = 0, size = call->parameters[i].size; size && j < ROOM; j++) {
            if (j - starts[i] < size) hash = (hash ^ rooms[i][j]) * 0x100000001b3;
            else require(rooms[i][j] == JUNK, "wrote outside a buffer");
        }
    }
    return hash + (call->returns ? (uint32_t)machine.result : 0);
}

static void registers(void)
{
    count = attempt(0, 0, run);
}

static void buffers(void)
{
    uint64_t expected = attempt(0, 0, run);

    for (size_t i = 0; i < 128; i++, count++) require(attempt(i / 2, i % 2, run) == expected, "depends on an address");
}

static _Unwind_Reason_Code visit(struct _Unwind_Context *frame, void *found)
{
    static const int numbers[8] = {3, 6, 12, 13, 14, 15, 5, 4}; // DWARF's, for machine.general

    if (_Unwind_GetIP(frame) != (uintptr_t)marked_return) return _URC_NO_REASON;
    require(_Unwind_GetCFA(frame) == machine.stack, "unwinds to a wrong rsp");
    for (int i = 0; i < PRESERVED; i++) require(_Unwind_GetGR(frame, numbers[i]) == before.general[i], "unwinds badly");
    *(int *)found = 1;
    return _URC_END_OF_STACK;
}

static void on_step(int signal, siginfo_t *info, void *context)
{
    greg_t *now = ((ucontext_t *)context)->uc_mcontext.gregs;
    int found = 0;

    if (now[REG_RIP] == (greg_t)marked_return) {
        now[REG_EFL] &= ~TRAP_FLAG;
        return;
    }
    _Unwind_Backtrace(visit, &found);
    require(found, "does not unwind to its caller");
    count++;
}

static void run_stepping(void)
{
    machine.stepping = TRAP_FLAG;
    run();
}

// Unwinds after every instruction, as a profiler might.
static void unwind(void)
{
    handle(SIGTRAP, on_step);
    attempt(0, 0, run_stepping);
}

static uint8_t *committed;

static void on_growth(int signal, siginfo_t *info, void *context)
{
    committed -= PAGE;
    require((size_t)((uint8_t *)info->si_addr - committed) < PAGE, "jumped the guard page");
    mprotect(committed, PAGE, PROT_READ | PROT_WRITE);
    count++;
}

static void run_on_new_stack(void)
{
    ucontext_t outer, inner;
    uint8_t *bottom = reserve(STACK);

    committed = bottom + STACK;
    getcontext(&inner);
    inner.uc_stack = (stack_t){.ss_sp = bottom, .ss_size = STACK};
    inner.uc_link = &outer;
    makecontext(&inner, run, 0);
    swapcontext(&outer, &inner);
}

// Gives the function a stack that grows only by the next page, as on Windows.
static void stack(void)
{
    handle(SIGSEGV, on_growth);
    attempt(0, 0, run_on_new_stack);
}

int main(int argc, char **argv)
{
    const char *mode = argv[argc - 1];
    void (*test)(void) = *mode == 'r' ? registers : *mode == 'b' ? buffers : *mode == 'u' ? unwind : stack;

    // The last sample is bytes, and the others are elements.
    call = calls;
    for (int i = 0; i < 6; i++) {
        rooms[i] = reserve(ROOM);
        for (size_t j = 0; j < ROOM; j++) samples[5][j] = (uint8_t)rand();
        if (i == 5) break;
        prepare((void (*)(void))fe_from_bytes);
        machine.arguments[0] = (uintptr_t)samples[i];
        machine.arguments[1] = (uintptr_t)samples[5];
        run();
    }
    for (; call < calls + sizeof calls / sizeof *calls; call++) {
        count = 0;
        test();
        printf("%s %lu\n", call->name, count);
    }
    return 0;
}
