#ifndef CRYPTO_SIGN_H
#define CRYPTO_SIGN_H
#include "operation_api.h" /* the folder's api.h, with crypto_sign_ for CRYPTO_ */

#define crypto_sign CRYPTO_NAMESPACETOP
#define crypto_sign_keypair CRYPTO_NAMESPACE(keypair)
#define crypto_sign_open CRYPTO_NAMESPACE(open)

int crypto_sign(unsigned char *sm, unsigned long long *smlen, const unsigned char *m, unsigned long long mlen,
                const unsigned char *sk);
int crypto_sign_keypair(unsigned char *pk, unsigned char *sk);
int crypto_sign_open(unsigned char *m, unsigned long long *mlen, const unsigned char *sm, unsigned long long smlen,
                     const unsigned char *pk);

#endif
