/* The tests and timings of crypto_dh. */
#include <string.h>

#include "crypto_dh.h"
#include "try.h"

enum { PK = crypto_dh_PUBLICKEYBYTES, SK = crypto_dh_SECRETKEYBYTES, SHARED = crypto_dh_BYTES };

static struct {
    uint8_t pk[PK] ALIGNED, sk[SK] ALIGNED, shared[SHARED] ALIGNED;
} party[2];

static int run_keypair(uint8_t *const out[2], uint8_t *const in[2], unsigned long long *length) {
    (void)in, (void)length;
    return crypto_dh_keypair(out[0], out[1]);
}

static int run_dh(uint8_t *const out[2], uint8_t *const in[2], unsigned long long *length) {
    (void)length;
    return crypto_dh(out[0], in[0], in[1]);
}

void exercise(int big) {
    for (int iteration = 0; iteration < (big ? 512 : 64); iteration++) {
        for (int i = 0; i < 2; i++) {
            require(&(struct call){"crypto_dh_keypair", run_keypair,
                                   .out = {{"pk", party[i].pk, PK}, {"sk", party[i].sk, SK}}});
            absorb(party[i].pk, PK);
            absorb(party[i].sk, SK);
        }
        for (int i = 0; i < 2; i++) {
            require(&(struct call){"crypto_dh", run_dh, .out = {{"out", party[i].shared, SHARED}},
                                   .in = {{"pk", party[!i].pk, PK}, {"sk", party[i].sk, SK}}, .deterministic = 1});
            absorb(party[i].shared, SHARED);
        }
        if (memcmp(party[0].shared, party[1].shared, SHARED)) fail("the two parties get different shared secrets");
    }
}

void prepare(void) { crypto_dh_keypair(party[1].pk, party[1].sk); }

static void time_keypair(int sample) { (void)sample, crypto_dh_keypair(party[0].pk, party[0].sk); }
static void time_dh(int sample) { (void)sample, crypto_dh(party[0].shared, party[1].pk, party[0].sk); }

const struct timed timed[] = {{"keypair", time_keypair, 64, 1}, {"dh", time_dh, 64, 1}, {0}};
