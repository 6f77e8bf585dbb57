/* Two lanes mod 2^31 - 1, with as much of a generated field's interface as the benchmark calls. */
#include <stdint.h>

#define FIELD_LANES 2
#define FIELD_BYTES 4
typedef struct { uint64_t v[FIELD_LANES]; } field_t;

void field_from_bytes(field_t *r, const uint8_t *in);
void field_to_bytes(uint8_t *out, const field_t *a);
void field_add(field_t *r, const field_t *a, const field_t *b);
void field_sub(field_t *r, const field_t *a, const field_t *b);
void field_mul(field_t *r, const field_t *a, const field_t *b);
void field_sqr(field_t *r, const field_t *a);
void field_inv(field_t *r, const field_t *a);
unsigned field_sqrt(field_t *r, const field_t *a);
