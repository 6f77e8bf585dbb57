/* The tests and timings of crypto_sign. */
#include <string.h>

#include "crypto_sign.h"
#include "try.h"

#ifndef crypto_sign_DETERMINISTIC
#define crypto_sign_DETERMINISTIC 0
#endif

enum { PK = crypto_sign_PUBLICKEYBYTES, SK = crypto_sign_SECRETKEYBYTES, OVERHEAD = crypto_sign_BYTES };
enum { SMALL = 128, BIG = 4096, TIMED = 59, SAMPLES = 16 }; /* three message lengths, and how many are timed */

static struct signer {
    uint8_t pk[PK] ALIGNED, sk[SK] ALIGNED;
    uint8_t m[BIG] ALIGNED, sm[BIG + OVERHEAD] ALIGNED, opened[BIG + OVERHEAD] ALIGNED;
    unsigned long long mlen, smlen;
} signers[SAMPLES], *const tested = signers;

static int run_keypair(uint8_t *const out[2], uint8_t *const in[2], unsigned long long *length) {
    (void)in, (void)length;
    return crypto_sign_keypair(out[0], out[1]);
}

static int run_sign(uint8_t *const out[2], uint8_t *const in[2], unsigned long long *length) {
    *length = ~0ull; /* out of range, unless the function stores it */
    return crypto_sign(out[0], length, in[0], tested->mlen, in[1]);
}

static int run_open(uint8_t *const out[2], uint8_t *const in[2], unsigned long long *length) {
    *length = ~0ull;
    return crypto_sign_open(out[0], length, in[0], tested->smlen, in[1]);
}

static struct call opening(void) {
    return (struct call){"crypto_sign_open", run_open, .out = {{"m", tested->opened, tested->smlen}},
                         .in = {{"sm", tested->sm, tested->smlen}, {"pk", tested->pk, PK}}, .deterministic = 1};
}

static int gave_the_message(const struct call *open) {
    return open->out[0].length == tested->mlen && !memcmp(tested->opened, tested->m, tested->mlen);
}

static void test_one_message(size_t longest) {
    tested->mlen = draw() % (longest + 1);
    require(&(struct call){"crypto_sign_keypair", run_keypair,
                           .out = {{"pk", tested->pk, PK}, {"sk", tested->sk, SK}}});
    absorb(tested->pk, PK);
    absorb(tested->sk, SK);

    test_data(tested->m, tested->mlen);
    struct call sign = {"crypto_sign", run_sign, .out = {{"sm", tested->sm, tested->mlen + OVERHEAD}},
                        .in = {{"m", tested->m, tested->mlen}, {"sk", tested->sk, SK}},
                        .deterministic = crypto_sign_DETERMINISTIC};
    require(&sign);
    tested->smlen = sign.out[0].length;
    if (tested->smlen < tested->mlen) fail("crypto_sign gives a signed message shorter than the message");
    absorb(tested->sm, tested->smlen);

    struct call open = opening();
    require(&open);
    if (!gave_the_message(&open)) fail("crypto_sign_open does not return the message");
    absorb(tested->opened, tested->mlen);

    for (int alteration = 0; alteration < 3; alteration++) {
        uint64_t position = draw(), amount = 1 + draw() % 255;
        if (tested->smlen) tested->sm[position % tested->smlen] += (uint8_t)amount;
        open = opening();
        if (!attempt(&open) && !gave_the_message(&open)) fail("crypto_sign_open accepts an altered message");
    }
}

void exercise(int big) {
    for (int iteration = 0; iteration < (big ? 64 : 8); iteration++) test_one_message(big ? BIG : SMALL);
}

void prepare(void) {
    memset(signers, 0, sizeof signers); /* takes the page faults now */
    for (int i = 0; i < SAMPLES; i++) randombytes(signers[i].m, TIMED);
}

/* Each series leaves the inputs of the next. */
static void time_keypair(int i) { crypto_sign_keypair(signers[i].pk, signers[i].sk); }
static void time_sign(int i) { crypto_sign(signers[i].sm, &signers[i].smlen, signers[i].m, TIMED, signers[i].sk); }
static void time_open(int i) {
    crypto_sign_open(signers[i].opened, &signers[i].mlen, signers[i].sm, signers[i].smlen, signers[i].pk);
}

const struct timed timed[] = {
    {"keypair", time_keypair, SAMPLES, 1}, {"sign", time_sign, SAMPLES, 1}, {"open", time_open, SAMPLES, 1}, {0}};
