/* The checks and timings of a generated field. The command line defines HEADER, FIELD(x), LANES and BYTES. */
#include <stdint.h>
#include <stdio.h>

#include "driver.h"
#include HEADER

enum { SLOTS = 4 }; /* independent operands, enough that no call waits for another */

static FIELD(t) a[SLOTS] __attribute__((aligned(64))), b __attribute__((aligned(64))),
    r[SLOTS] __attribute__((aligned(64)));

#define MUL(r, a) FIELD(mul)(r, a, &b)
#define SQR(r, a) FIELD(sqr)(r, a)
#define ADD(r, a) FIELD(add)(r, a, &b)
#define SUB(r, a) FIELD(sub)(r, a, &b)
#define INV(r, a) FIELD(inv)(r, a)
#define SQRT(r, a) FIELD(sqrt)(r, a)

/* Each operation's name, its call, the calls in one sample, and the samples in one round. */
#define OPERATIONS(X) \
    X(mul, MUL, 256, 32) X(sqr, SQR, 256, 32) X(add, ADD, 256, 32) X(sub, SUB, 256, 32) \
    X(inv, INV, 4, 4) X(sqrt, SQRT, 4, 4)

/* Reads a pair of hex operands for each lane. */
static int read_operands(void) {
    uint8_t bytes[2][LANES * BYTES];
    for (int lane = 0; lane < LANES; lane++)
        for (int i = 0; i < 2 * BYTES; i++)
            if (scanf("%2hhx", &bytes[i / BYTES][lane * BYTES + i % BYTES]) != 1) return 0;
    FIELD(from_bytes)(a, bytes[0]);
    FIELD(from_bytes)(&b, bytes[1]);
    return 1;
}

static void print_result(const char *name) {
    uint8_t bytes[LANES * BYTES];
    FIELD(to_bytes)(bytes, r);
    for (int lane = 0; lane < LANES; lane++) {
        printf("%s ", name);
        for (int i = 0; i < BYTES; i++) printf("%02x", bytes[lane * BYTES + i]);
        putchar('\n');
    }
}

void check(void) {
    while (read_operands()) {
#define SHOW(name, CALL, calls, samples) CALL(r, a), print_result(#name);
        OPERATIONS(SHOW)
        unsigned mask = SQRT(r, a);
        for (int lane = 0; lane < LANES; lane++) printf("sqrt_mask %02x\n", mask >> lane & 1);
    }
}

void prepare(void) {
    uint8_t bytes[LANES * BYTES];
    for (int i = 0; i < LANES * BYTES; i++) bytes[i] = (uint8_t)(167 * i + 13);
    FIELD(from_bytes)(&b, bytes);
    for (int i = 0; i < SLOTS; i++) a[i] = b;
    for (int i = 0; i < 8192; i++) MUL(&a[i % SLOTS], &a[i % SLOTS]); /* wakes the vector units */
}

#define LOOPS(name, CALL, calls, samples) \
    static void chain_##name(int sample) { \
        (void)sample; \
        for (int i = 0; i < calls; i++) CALL(r, r); \
    } \
    static void spread_##name(int sample) { \
        (void)sample; \
        for (unsigned i = 0; i < calls; i++) CALL(&r[i % SLOTS], &a[i % SLOTS]); \
    }
OPERATIONS(LOOPS)

/* Throughput comes first, which leaves the chain a value to start from. */
#define ENTRIES(name, CALL, calls, samples) \
    {#name ".throughput", spread_##name, samples, calls * LANES}, {#name ".latency", chain_##name, samples, calls},
const struct timed timed[] = {OPERATIONS(ENTRIES){0}};
