// Reads lines of "FUNCTION LENGTH HEX", and prints each status and output. Buffers have no room to spare.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "limbsmith.h"

#define TRY(function, output_size, ...)                                            \
    if (strcmp(name, #function) == 0) {                                            \
        uint8_t *out = memset(malloc(output_size), 0xc3, output_size);             \
        printf("%d ", limbsmith_##function(out, __VA_ARGS__));                     \
        for (size_t i = 0; i < output_size; i++) printf("%02x", out[i]);           \
        free(out);                                                                 \
    }
#define CURVE(curve, CURVE)                                                        \
    TRY(curve##_signature_from_der, LIMBSMITH_##CURVE##_SIGNATURE_BYTES, in, size) \
    TRY(curve##_compress, LIMBSMITH_##CURVE##_COMPRESSED_BYTES, in)                \
    TRY(curve##_decompress, LIMBSMITH_##CURVE##_PUBLIC_KEY_BYTES, in)

int main(void)
{
    char name[64];
    size_t size;

    while (scanf("%63s %zu", name, &size) == 2) {
        uint8_t *in = malloc(size);

        for (size_t i = 0; i < size; i++)
            if (scanf("%2hhx", &in[i]) != 1) return 2;
        CURVE(p256, P256)
        CURVE(p384, P384)
        CURVE(p521, P521)
        CURVE(sm2, SM2)
        putchar('\n');
        free(in);
    }
    return 0;
}
