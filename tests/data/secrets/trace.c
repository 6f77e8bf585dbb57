// Steps through a call with the trap flag, and hashes the address of each instruction and of each memory access.
#define _GNU_SOURCE
#include <signal.h>
#include <stddef.h>
#include <stdint.h>
#include <ucontext.h>

int observe(void *function, const uint64_t *words, void *arena, uint64_t flags);

static uintptr_t start, size;
static const uint16_t *address_registers;
static uint64_t hash, steps;
static int was_inside;

static void mix(uint64_t word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15;
    hash ^= hash >> 29;
}

static void step(int signal, siginfo_t *info, void *context)
{
    const greg_t *r = ((ucontext_t *)context)->uc_mcontext.gregs;
    uintptr_t offset = (uintptr_t)r[REG_RIP] - start;
    int inside = offset < size;
    // A call out of the mapped code is one of memcpy or its like, so its pointers and its length count.
    unsigned registers = inside ? address_registers[offset] : was_inside ? 1 << REG_RDI | 1 << REG_RSI | 1 << REG_RDX : 0;

    (void)signal, (void)info;
    mix(r[REG_RIP]);
    mix(r[REG_RSP]);
    for (int i = 0; i < 16; i++)
        if (registers >> i & 1) mix(r[i]);
    was_inside = inside;
    steps++;
}

// map[i] has a bit for each register in an address of the instruction at code + i. Gives the steps and the hash.
int trace(void *function, const uint64_t *words, void *arena, uintptr_t code, const uint16_t *map, size_t length,
    uint64_t *result)
{
    static char room[1 << 16];
    stack_t stack = {.ss_sp = room, .ss_size = sizeof room}, old_stack;
    struct sigaction action = {.sa_sigaction = step, .sa_flags = SA_SIGINFO | SA_ONSTACK}, old_action;
    int status;

    start = code, size = length, address_registers = map;
    hash = steps = was_inside = 0;
    sigaltstack(&stack, &old_stack);
    sigaction(SIGTRAP, &action, &old_action);
    status = observe(function, words, arena, 0x100);
    sigaction(SIGTRAP, &old_action, NULL);
    sigaltstack(&old_stack, NULL);
    result[0] = steps, result[1] = hash;
    return status;
}
