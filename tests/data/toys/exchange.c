/* Key agreement with no security: products mod 2^40. A macro picks the operation, and another a fault. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "crypto_declassify.h"
#include "randombytes.h"

#ifdef GUARDED
#error "limbsmith: this folder needs XOP"
#endif
#ifdef SYNTAX
this is not C
#endif
#ifdef NAMESPACE
__attribute__((visibility("hidden"))) int stray = 1;
#endif

static const uint8_t generator[5] = {9};
extern const uint64_t CRYPTO_SHARED_NAMESPACE(one); /* from one.S */

static int multiply(uint8_t *out, const uint8_t *scalar, const uint8_t *point) {
    uint64_t a = 0, b = 0;
#ifdef OVERLAP
    out[0] = 0;
#endif
    memcpy(&a, scalar, 5);
    memcpy(&b, point, 5);
    a = (a | CRYPTO_SHARED_NAMESPACE(one)) * b;
#ifdef WRONG
    a *= 3;
#endif
#ifdef DISAGREE
    a ^= b;
#endif
#ifdef UNSTEADY
    static int calls;
    a += calls++;
#endif
#ifdef ALIGNED
    __asm__ volatile("movaps (%0), %%xmm0" : : "r"(scalar) : "xmm0");
#endif
#ifdef AFTER
    out[5] = 0;
#endif
#ifdef BEFORE
    out[-16] = 0;
#endif
#ifdef CLAMP
    *(uint8_t *)scalar |= 1;
#endif
#ifdef CHATTY
    putchar('.');
#endif
    memcpy(out, &a, 5);
    crypto_declassify(out, 5);
#ifdef STATUS
    return -1;
#endif
    return 0;
}

#ifdef DH
#include "crypto_dh.h"
int crypto_dh(uint8_t *out, const uint8_t *pk, const uint8_t *sk) { return multiply(out, sk, pk); }
int crypto_dh_keypair(uint8_t *pk, uint8_t *sk) {
    randombytes(sk, crypto_dh_SECRETKEYBYTES);
    return multiply(pk, sk, generator);
}
#else
#include "crypto_scalarmult.h"
int crypto_scalarmult(uint8_t *out, const uint8_t *scalar, const uint8_t *point) {
    return multiply(out, scalar, point);
}
int crypto_scalarmult_base(uint8_t *out, const uint8_t *scalar) { return multiply(out, scalar, generator); }
#endif
