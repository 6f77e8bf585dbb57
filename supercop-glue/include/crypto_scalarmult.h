#ifndef CRYPTO_SCALARMULT_H
#define CRYPTO_SCALARMULT_H
#include "operation_api.h" /* the folder's api.h, with crypto_scalarmult_ for CRYPTO_ */

#define crypto_scalarmult CRYPTO_NAMESPACETOP
#define crypto_scalarmult_base CRYPTO_NAMESPACE(base)

int crypto_scalarmult(unsigned char *out, const unsigned char *scalar, const unsigned char *point);
int crypto_scalarmult_base(unsigned char *out, const unsigned char *scalar);

#endif
