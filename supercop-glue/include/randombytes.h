#ifndef RANDOMBYTES_H
#define RANDOMBYTES_H

void randombytes(unsigned char *out, unsigned long long length);

#endif
