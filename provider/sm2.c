// SM2 hashes the signer's identity ahead of the message. The library does so only for a message in one piece.

#include "provider.h"

enum { MAX_ID = 8190 };  // OpenSSL's limit

// a, b and the generator's x and y, from GB/T 32918.5.
static const uint8_t parameters[] =
    "\xff\xff\xff\xfe\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff"
    "\xff\xff\xff\xff\x00\x00\x00\x00\xff\xff\xff\xff\xff\xff\xff\xfc"
    "\x28\xe9\xfa\x9e\x9d\x9f\x5e\x34\x4d\x5a\x9e\x4b\xcf\x65\x09\xa7"
    "\xf3\x97\x89\xf5\x15\xab\x8f\x92\xdd\xbc\xbd\x41\x4d\x94\x0e\x93"
    "\x32\xc4\xae\x2c\x1f\x19\x81\x19\x5f\x99\x04\x46\x6a\x39\xc9\x94"
    "\x8f\xe3\x0b\xbf\xf2\x66\x0b\xe1\x71\x5a\x45\x89\x33\x4c\x74\xc7"
    "\xbc\x37\x36\xa2\xf4\xf6\x77\x9c\x59\xbd\xce\xe3\x6b\x69\x21\x53"
    "\xd0\xa9\x87\x7c\xc6\x2a\x47\x40\x02\xdf\x32\xe5\x21\x39\xf0\xa0";

static const char *default_id;

// A signer with no id has an empty one in OpenSSL 3.0, and the standard's in 4.0. Stock does not tell which, so look
// at one of its signatures.
static void find_default_id(void)
{
    EVP_PKEY *key = EVP_PKEY_Q_keygen(stock_library, NULL, "SM2");
    EVP_MD_CTX *signer = EVP_MD_CTX_new();
    uint8_t public[LIMBSMITH_SM2_PUBLIC_KEY_BYTES], der[LIMBSMITH_SM2_DER_BYTES], pair[MAX_SIGNATURE], digest[32];
    size_t size = sizeof der;

    if (key && signer && EVP_PKEY_get_octet_string_param(key, OSSL_PKEY_PARAM_PUB_KEY, public, sizeof public, NULL)
        && EVP_DigestSignInit_ex(signer, NULL, "SM3", stock_library, NULL, key, NULL) > 0
        && EVP_DigestSign(signer, der, &size, public, 1) > 0 && limbsmith_sm2_signature_from_der(pair, der, size) == 0
        && limbsmith_sm2_digest(digest, public, 1, NULL, 0, public) == 0)
        default_id = limbsmith_sm2_verify(pair, digest, sizeof digest, public) == 0 ? "1234567812345678" : "";
    EVP_MD_CTX_free(signer);
    EVP_PKEY_free(key);
}

// Feeds Z_A to `hash`, which has just been started with SM3. A NULL `id` is OpenSSL's default.
bool hash_sm2_signer(EVP_MD_CTX *hash, const void *id, size_t id_size, const uint8_t *public)
{
    static CRYPTO_ONCE once = CRYPTO_ONCE_STATIC_INIT;

    if (!id) {
        if (!CRYPTO_THREAD_run_once(&once, find_default_id) || !default_id)
            return false;
        id_size = strlen(id = default_id);
    }
    uint8_t bits[] = {id_size >> 5, id_size << 3}, z[32];

    return (id_size <= MAX_ID || FAIL(LENGTH_TOO_LARGE))
        && EVP_DigestUpdate(hash, bits, sizeof bits) && EVP_DigestUpdate(hash, id, id_size)
        && EVP_DigestUpdate(hash, parameters, sizeof parameters - 1)
        && EVP_DigestUpdate(hash, public + 1, LIMBSMITH_SM2_PUBLIC_KEY_BYTES - 1)
        && EVP_DigestFinal_ex(hash, z, NULL) && EVP_DigestInit_ex2(hash, NULL, NULL)
        && EVP_DigestUpdate(hash, z, sizeof z);
}
