#include "field.h"

#include <string.h>

#define P 0x7fffffff
#define EACH for (int i = 0; i < FIELD_LANES; i++)

static uint64_t power(uint64_t x, uint64_t e) { return e ? power(x * x % P, e / 2) * (e % 2 ? x : 1) % P : 1; }

void field_from_bytes(field_t *r, const uint8_t *in) {
    EACH {
        uint32_t word;
        memcpy(&word, in + 4 * i, 4);
        r->v[i] = word % P;
    }
}

void field_to_bytes(uint8_t *out, const field_t *a) { EACH memcpy(out + 4 * i, &a->v[i], 4); }
void field_add(field_t *r, const field_t *a, const field_t *b) { EACH r->v[i] = (a->v[i] + b->v[i]) % P; }
void field_sub(field_t *r, const field_t *a, const field_t *b) { EACH r->v[i] = (a->v[i] + P - b->v[i]) % P; }
void field_mul(field_t *r, const field_t *a, const field_t *b) { EACH r->v[i] = a->v[i] * b->v[i] % P; }
void field_sqr(field_t *r, const field_t *a) { EACH r->v[i] = power(a->v[i], 2); }
void field_inv(field_t *r, const field_t *a) { EACH r->v[i] = power(a->v[i], P - 2); }

unsigned field_sqrt(field_t *r, const field_t *a) {
    unsigned mask = 0;
    EACH {
        uint64_t root = power(a->v[i], P / 4 + 1);
        unsigned square = root * root % P == a->v[i];
        r->v[i] = square * (root % 2 ? P - root : root);
        mask |= square << i;
    }
    return mask;
}
