/* The checks and timings of a field's products alone, ours or a peer's. Operands are raw words, which the caller of
 * this program encodes. The command line defines WORDS and LANES (of one operand), the words of an OPERAND to
 * time, the symbols MUL, SQR and perhaps INV, and ARRAYS if the functions take a count. */
#include <inttypes.h>
#include <stdio.h>

#include "driver.h"

enum { SLOTS = 4, CALLS = 256 }; /* independent operands, enough that no call waits for another */

#ifdef ARRAYS
#define COUNT(x) , x
#else
#define COUNT(x)
#endif

void MUL(uint64_t *r, const uint64_t *a, const uint64_t *b COUNT(size_t n));
void SQR(uint64_t *r, const uint64_t *a COUNT(size_t n));
#define DO_mul(i) MUL(r[i].v, a[i].v, b.v COUNT(LANES))
#define DO_sqr(i) SQR(r[i].v, a[i].v COUNT(LANES))

/* Each operation's name, the calls in one sample, and the samples in one round. */
#define PRODUCTS(X) X(mul, (LANES > 8 ? SLOTS * 2 : CALLS), 32) X(sqr, (LANES > 8 ? SLOTS * 2 : CALLS), 32)
#ifdef INV
void INV(uint64_t *r, const uint64_t *a);
#define DO_inv(i) INV(r[i].v, a[i].v)
#define OPERATIONS(X) PRODUCTS(X) X(inv, SLOTS, 4)
#else
#define OPERATIONS PRODUCTS
#endif

static struct { _Alignas(64) uint64_t v[WORDS]; } a[SLOTS], b, r[SLOTS];

static int read_words(uint64_t *words) {
    for (int i = 0; i < WORDS; i++)
        if (scanf("%" SCNx64, &words[i]) != 1) return 0;
    return 1;
}

static void print_result(const char *name) {
    printf("%s", name);
    for (int i = 0; i < WORDS; i++) printf(" %" PRIx64, r[0].v[i]);
    putchar('\n');
}

void check(void) {
#define SHOW(name, calls, samples) DO_##name(0), print_result(#name);
    while (read_words(a[0].v) && read_words(b.v)) { OPERATIONS(SHOW) }
}

void prepare(void) {
    static const uint64_t operand[WORDS] = {OPERAND};
    for (int i = 0; i < SLOTS * WORDS; i++) a[i / WORDS].v[i % WORDS] = b.v[i % WORDS] = operand[i % WORDS];
    for (int i = 0; i < 32768 / LANES; i++) DO_mul(i % SLOTS); /* wakes the vector units */
}

#define LOOP(name, calls, samples) \
    static void spread_##name(int sample) { \
        (void)sample; \
        for (unsigned i = 0; i < calls; i++) DO_##name(i % SLOTS); \
    }
OPERATIONS(LOOP)

#define ENTRY(name, calls, samples) {#name, spread_##name, samples, calls * LANES},
const struct timed timed[] = {OPERATIONS(ENTRY){0}};
