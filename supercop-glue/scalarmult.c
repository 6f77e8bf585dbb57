/* The tests and timings of crypto_scalarmult. */
#include <string.h>

#include "crypto_scalarmult.h"
#include "try.h"

enum { POINT = crypto_scalarmult_BYTES, SCALAR = crypto_scalarmult_SCALARBYTES };

static struct {
    uint8_t scalar[SCALAR] ALIGNED, point[POINT] ALIGNED, shared[POINT] ALIGNED;
} party[2];

static int run_base(uint8_t *const out[2], uint8_t *const in[2], unsigned long long *length) {
    (void)length;
    return crypto_scalarmult_base(out[0], in[0]);
}

static int run_mult(uint8_t *const out[2], uint8_t *const in[2], unsigned long long *length) {
    (void)length;
    return crypto_scalarmult(out[0], in[0], in[1]);
}

void exercise(int big) {
    for (int iteration = 0; iteration < (big ? 512 : 64); iteration++) {
        for (int i = 0; i < 2; i++) {
            test_data(party[i].scalar, SCALAR);
            require(&(struct call){"crypto_scalarmult_base", run_base, .out = {{"out", party[i].point, POINT}},
                                   .in = {{"scalar", party[i].scalar, SCALAR}}, .deterministic = 1});
            absorb(party[i].point, POINT);
        }
        for (int i = 0; i < 2; i++) {
            require(&(struct call){"crypto_scalarmult", run_mult, .out = {{"out", party[i].shared, POINT}},
                                   .in = {{"scalar", party[i].scalar, SCALAR}, {"point", party[!i].point, POINT}},
                                   .deterministic = 1});
            absorb(party[i].shared, POINT);
        }
        if (memcmp(party[0].shared, party[1].shared, POINT)) fail("the two parties get different shared secrets");
    }
}

void prepare(void) {
    for (int i = 0; i < 2; i++) {
        randombytes(party[i].scalar, SCALAR);
        crypto_scalarmult_base(party[i].point, party[i].scalar);
    }
}

static void time_base(int sample) { (void)sample, crypto_scalarmult_base(party[0].point, party[0].scalar); }
static void time_mult(int sample) { (void)sample, crypto_scalarmult(party[0].shared, party[0].scalar, party[1].point); }

const struct timed timed[] = {{"base", time_base, 64, 1}, {"scalarmult", time_mult, 64, 1}, {0}};
