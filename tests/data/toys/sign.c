/* Signatures with no security: a hash of the key and the message. A macro picks a fault. */
#include <stdint.h>
#include <string.h>

#include "crypto_sign.h"
#include "randombytes.h"

static uint64_t hash(const uint8_t *key, const uint8_t *m, size_t length) {
    uint64_t h;
    memcpy(&h, key, 8);
    while (length--) h = (h ^ *m++) * 0x100000001b3;
    return h;
}

int crypto_sign_keypair(uint8_t *pk, uint8_t *sk) {
    randombytes(sk, 8);
    memcpy(pk, sk, 8);
    return 0;
}

int crypto_sign(uint8_t *sm, unsigned long long *smlen, const uint8_t *m, unsigned long long mlen, const uint8_t *sk) {
    uint64_t tag = hash(sk, m, mlen);
#ifdef OVERLAP
    memcpy(sm, &tag, 8);
#endif
    memmove(sm + 8, m, mlen);
    memcpy(sm, &tag, 8);
    *smlen = mlen + 8;
#ifdef LONG
    ++*smlen;
#endif
    return 0;
}

int crypto_sign_open(uint8_t *m, unsigned long long *mlen, const uint8_t *sm, unsigned long long smlen,
                     const uint8_t *pk) {
#ifndef TRUSTING
    uint64_t tag = hash(pk, sm + 8, smlen - 8);
    if (memcmp(sm, &tag, 8)) return -1;
#endif
    memmove(m, sm + 8, *mlen = smlen - 8);
#ifdef SHORT
    *mlen /= 2;
#endif
    return 0;
}
