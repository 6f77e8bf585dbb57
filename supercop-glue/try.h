/* SUPERCOP's tests of a single call, for any function with up to two outputs and two inputs. */
#ifndef TRY_H
#define TRY_H
#include "driver.h"
#include "streams.h"

#define ALIGNED __attribute__((aligned(64)))

struct argument {
    const char *name; /* null where the function has no such argument */
    uint8_t *bytes;
    size_t length; /* for an output, the most that may be written */
};

struct call {
    const char *name;
    /* Makes the call. A function whose output varies in length stores that length. */
    int (*run)(uint8_t *const out[2], uint8_t *const in[2], unsigned long long *length);
    struct argument out[2], in[2];
    int deterministic; /* if so, it is repeated, and then run with its output on top of each input */
};

/* Both use misaligned buffers between canaries, copy the outputs back, and set out[0].length to what was produced. */
int attempt(struct call *call); /* returns the function's status */
void require(struct call *call); /* demands success, and makes the repeat and overlap tests */

/* From the operation's file: all the iterations of the small or the big run. */
void exercise(int big);

#endif
