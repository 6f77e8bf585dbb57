#ifndef CRYPTO_DH_H
#define CRYPTO_DH_H
#include "operation_api.h" /* the folder's api.h, with crypto_dh_ for CRYPTO_ */

#define crypto_dh CRYPTO_NAMESPACETOP
#define crypto_dh_keypair CRYPTO_NAMESPACE(keypair)

int crypto_dh(unsigned char *out, const unsigned char *pk, const unsigned char *sk);
int crypto_dh_keypair(unsigned char *pk, unsigned char *sk);

#endif
