// Prints 1/2 mod p.
#include <stdio.h>

#include "fe.h"

int main(void)
{
    fe_t x;
    uint8_t bytes[FE_LANES * FE_BYTES];

    fe_set_small(&x, 2);
    fe_inv(&x, &x);
    fe_to_bytes(bytes, &x);
    for (int i = FE_BYTES - 1; i >= 0; i--) printf("%02x", bytes[i]);
    printf("\n");
    return 0;
}
