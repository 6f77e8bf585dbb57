// A user's own SHA-512: here OpenSSL's, declared by hand so that its headers are not needed.
#include <stddef.h>
#include <stdio.h>

struct own_state {
    unsigned long long room[32];
};
int SHA512_Init(struct own_state *);
int SHA512_Update(struct own_state *, const void *, size_t);
int SHA512_Final(unsigned char *, struct own_state *);

#define MY_SHA512_STATE struct own_state
#define MY_SHA512_INIT(h) SHA512_Init(h)
#define MY_SHA512_UPDATE(h, in, len) SHA512_Update(h, in, len)
#define MY_SHA512_FINAL(h, out, len) (puts("own"), SHA512_Final(out, h))
