#ifndef CRYPTO_DECLASSIFY_H
#define CRYPTO_DECLASSIFY_H

/* Marks bytes as public for TIMECOP. Here it does nothing. */
void crypto_declassify(const void *bytes, unsigned long long length);

#endif
