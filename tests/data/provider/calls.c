// Uses the provider through EVP, beside a library context that has only the default provider.
// Usage: calls CONFIG rules | calls CONFIG OPERATIONS

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include <openssl/core_names.h>
#include <openssl/ec.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/provider.h>

#define CHECK(x) \
    ((x) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #x), ERR_print_errors_fp(stderr), abort()))
#define REFUSED(x) (CHECK(!(x)), CHECK(ERR_peek_error()), ERR_clear_error())
#define TEXT(name, text) OSSL_PARAM_construct_utf8_string(name, text, 0)

enum { THREADS = 4, KINDS = 9 };

static const struct kind {
    char *type, *group, *md;
    int signs, agrees;
} kinds[KINDS] = {
    {"X25519", NULL, NULL, 0, 1},    {"X448", NULL, NULL, 0, 1},      {"ED25519", NULL, NULL, 1, 0},
    {"ED448", NULL, NULL, 1, 0},     {"EC", "P-256", "SHA256", 1, 1}, {"EC", "P-384", "SHA384", 1, 1},
    {"EC", "P-521", "SHA512", 1, 1}, {"SM2", "SM2", "SM3", 1, 0},     {"EC", "secp224r1", "SHA256", 1, 1},
};
static const struct kind *const p256 = &kinds[4];
static OSSL_LIB_CTX *ours, *stock;
static EVP_PKEY *common[KINDS];

struct bytes {
    unsigned char data[160];
    size_t size;  // 0 after a failure
};

static int same(struct bytes a, struct bytes b)
{
    return a.size && a.size == b.size && memcmp(a.data, b.data, a.size) == 0;
}

static EVP_PKEY *generate(OSSL_LIB_CTX *library, const struct kind *k)
{
    EVP_PKEY_CTX *context = EVP_PKEY_CTX_new_from_name(library, k->type, NULL);
    EVP_PKEY *key = NULL;

    CHECK(EVP_PKEY_keygen_init(context) > 0 && (!k->group || EVP_PKEY_CTX_set_group_name(context, k->group) > 0));
    CHECK(EVP_PKEY_generate(context, &key) > 0);
    CHECK(!strcmp(OSSL_PROVIDER_get0_name(EVP_PKEY_get0_provider(key)), library == ours ? "limbsmith" : "default"));
    EVP_PKEY_CTX_free(context);
    return key;
}

static EVP_PKEY *import(OSSL_LIB_CTX *library, const struct kind *k, OSSL_PARAM *params)
{
    EVP_PKEY_CTX *context = EVP_PKEY_CTX_new_from_name(library, k->type, NULL);
    EVP_PKEY *key = NULL;

    CHECK(EVP_PKEY_fromdata_init(context) > 0);
    EVP_PKEY_fromdata(context, &key, EVP_PKEY_KEYPAIR, params);
    EVP_PKEY_CTX_free(context);
    return key;
}

static EVP_PKEY *moved(OSSL_LIB_CTX *library, const struct kind *k, EVP_PKEY *key, int selection)
{
    OSSL_PARAM *params;

    CHECK(EVP_PKEY_todata(key, selection, &params) && (key = import(library, k, params)));
    OSSL_PARAM_free(params);
    return key;
}

static struct bytes sign(OSSL_LIB_CTX *library, const char *md, EVP_PKEY *key, OSSL_PARAM *params, size_t room)
{
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    struct bytes out = {.size = room};

    if (EVP_DigestSignInit_ex(context, NULL, md, library, NULL, key, params) <= 0
        || EVP_DigestSign(context, out.data, &out.size, (const unsigned char *)"sample", 6) <= 0)
        out.size = 0;
    EVP_MD_CTX_free(context);
    return out;
}

static int verify(OSSL_LIB_CTX *library, const char *md, EVP_PKEY *key, OSSL_PARAM *params, struct bytes signature)
{
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    int result;

    CHECK(EVP_DigestVerifyInit_ex(context, NULL, md, library, NULL, key, params) > 0);
    result = EVP_DigestVerify(context, signature.data, signature.size, (const unsigned char *)"sample", 6);
    EVP_MD_CTX_free(context);
    return result;
}

static struct bytes derive(OSSL_LIB_CTX *library, EVP_PKEY *key, EVP_PKEY *peer, OSSL_PARAM *params, size_t room)
{
    EVP_PKEY_CTX *context = EVP_PKEY_CTX_new_from_pkey(library, key, NULL), *copy = NULL;
    struct bytes out = {.size = room};

    if (EVP_PKEY_derive_init(context) <= 0 || EVP_PKEY_derive_set_peer(context, peer) <= 0
        || (params && EVP_PKEY_CTX_set_params(context, params) <= 0) || !(copy = EVP_PKEY_CTX_dup(context))
        || EVP_PKEY_derive(copy, out.data, &out.size) <= 0)
        out.size = 0;
    EVP_PKEY_CTX_free(context);
    EVP_PKEY_CTX_free(copy);
    return out;
}

// A peer's key, built as libssl does it. NULL if it is refused.
static EVP_PKEY *received(EVP_PKEY *like, struct bytes point)
{
    EVP_PKEY *key = EVP_PKEY_new();

    CHECK(EVP_PKEY_copy_parameters(key, like));
    if (EVP_PKEY_set1_encoded_public_key(key, point.data, point.size) > 0)
        return key;
    EVP_PKEY_free(key);
    return NULL;
}

static struct bytes sent(EVP_PKEY *key)
{
    struct bytes out;

    CHECK(EVP_PKEY_get_octet_string_param(key, OSSL_PKEY_PARAM_ENCODED_PUBLIC_KEY, out.data, 160, &out.size));
    return out;
}

static void key_rules(const struct kind *k, EVP_PKEY *key, EVP_PKEY *twin)
{
    EVP_PKEY *copy = EVP_PKEY_dup(key), *other = generate(ours, k);
    EVP_PKEY_CTX *context = EVP_PKEY_CTX_new_from_pkey(ours, other, NULL);
    OSSL_PARAM *a, *b, *secret;

    CHECK(EVP_PKEY_get_bits(key) == EVP_PKEY_get_bits(twin) && EVP_PKEY_get_size(key) == EVP_PKEY_get_size(twin));
    CHECK(EVP_PKEY_get_security_bits(key) == EVP_PKEY_get_security_bits(twin));
    CHECK(EVP_PKEY_eq(key, copy) == 1 && EVP_PKEY_eq(key, other) == 0 && EVP_PKEY_check(context) == 1);
    CHECK(EVP_PKEY_todata(key, EVP_PKEY_KEYPAIR, &a) && EVP_PKEY_todata(other, EVP_PKEY_KEYPAIR, &b));
    *OSSL_PARAM_locate(a, OSSL_PKEY_PARAM_PUB_KEY) = *OSSL_PARAM_locate(b, OSSL_PKEY_PARAM_PUB_KEY);
    if (k != &kinds[KINDS - 1]) {
        REFUSED(import(ours, k, a));
        OSSL_PARAM_locate(a, OSSL_PKEY_PARAM_PUB_KEY)->key = "left out";
        secret = OSSL_PARAM_locate(a, OSSL_PKEY_PARAM_PRIV_KEY);
        k->group ? (void)memset(secret->data, 0, secret->data_size) : (void)secret->data_size--;
        REFUSED(import(ours, k, a));
    }
    OSSL_PARAM_free(a);
    OSSL_PARAM_free(b);
    EVP_PKEY_CTX_free(context);
    EVP_PKEY_free(copy);
    EVP_PKEY_free(other);
}

static void signature_rules(const struct kind *k, EVP_PKEY *key, EVP_PKEY *twin)
{
    OSSL_PARAM variants[][3] = {
        {OSSL_PARAM_END},
        {OSSL_PARAM_octet_string("distid", "Alice", 5)},
        {OSSL_PARAM_octet_string("distid", "", 0)},
        {TEXT("instance", k == &kinds[2] ? "Ed25519ctx" : "Ed448"), OSSL_PARAM_octet_string("context-string", "c", 1)},
    };
    EVP_PKEY *public = moved(ours, k, key, EVP_PKEY_PUBLIC_KEY);
    struct bytes good = sign(ours, k->md, key, NULL, 160), bad;

    for (size_t i = 0; i < sizeof variants / sizeof *variants; i++) {
        if (!sign(stock, k->md, twin, variants[i], 160).size) {  // some versions refuse an empty name
            CHECK(!sign(ours, k->md, key, variants[i], 160).size);
            continue;
        }
        CHECK(verify(stock, k->md, twin, variants[i], sign(ours, k->md, key, variants[i], 160)) == 1);
        CHECK(verify(ours, k->md, public, variants[i], sign(stock, k->md, twin, variants[i], 160)) == 1);
    }
    CHECK(same(good, sign(ours, k->md, key, NULL, 160)) == !k->md);
    for (size_t i = 0; i < good.size; i += 1 + i / 4) {
        bad = good;
        bad.data[i] ^= 1;
        CHECK(verify(ours, k->md, key, NULL, bad) == verify(stock, k->md, twin, NULL, bad));
        bad.size = i;
        CHECK(verify(ours, k->md, key, NULL, bad) == verify(stock, k->md, twin, NULL, bad));
    }
    ERR_clear_error();
    if (k != &kinds[KINDS - 1]) {
        REFUSED(sign(ours, k->md, public, NULL, 160).size);
        REFUSED(sign(ours, k->md, key, NULL, 63).size);
    }
    EVP_PKEY_free(public);
}

static void exchange_rules(const struct kind *k, EVP_PKEY *key, EVP_PKEY *twin)
{
    OSSL_PARAM kdf[] = {TEXT("kdf-type", "X963KDF"), TEXT("kdf-digest", "SHA256"),
                        OSSL_PARAM_size_t("kdf-outlen", &(size_t){100}), OSSL_PARAM_END};
    EVP_PKEY *other = generate(stock, k), *fresh = generate(ours, k), *peer = received(fresh, sent(other));
    struct bytes bad = sent(other);

    CHECK(same(derive(ours, key, peer, NULL, 160), derive(stock, other, twin, NULL, 160)));
    REFUSED(derive(ours, peer, key, NULL, 160).size);
    REFUSED(derive(ours, key, common[k == p256 ? 5 : 4], NULL, 160).size);
    if (k->group) {
        CHECK(same(derive(ours, key, peer, kdf, 160), derive(stock, other, twin, kdf, 160)));
        CHECK(same(derive(ours, key, peer, NULL, 20), derive(stock, other, twin, NULL, 20)));
        bad.data[bad.size - 1] ^= 1;
        REFUSED(received(fresh, bad));
    } else {
        REFUSED(derive(ours, key, peer, NULL, 20).size);
        EVP_PKEY_free(peer);
        memset(bad.data, 0, bad.size);
        REFUSED(derive(ours, key, peer = received(fresh, bad), NULL, 160).size);
    }
    bad.size--;
    CHECK(!received(fresh, bad));
    ERR_clear_error();
    EVP_PKEY_free(other);
    EVP_PKEY_free(fresh);
    EVP_PKEY_free(peer);
}

// RFC 6979, A.2.5: P-256, SHA-256 and "sample". Without being asked, one context must not repeat a nonce.
static void nonce_rules(void)
{
    unsigned char *x = OPENSSL_hexstr2buf("21670f122b628a7b129be836dbc3504e93d6b16757215c6b1675ba45d8a9afc9", NULL);
    OSSL_PARAM secret[] = {TEXT("group", "P-256"), OSSL_PARAM_BN("priv", x, 32), OSSL_PARAM_END};
    OSSL_PARAM deterministic[] = {OSSL_PARAM_uint("nonce-type", &(unsigned){1}), OSSL_PARAM_END};
    EVP_PKEY *key = import(ours, p256, secret);
    EVP_PKEY_CTX *context = EVP_PKEY_CTX_new_from_pkey(ours, key, NULL);
    struct bytes a = sign(ours, "SHA256", key, deterministic, 160), b = {.size = 160};

    CHECK(a.size == 72 && !memcmp(a.data + 5, "\xef\xd4\x8b\x2a\xac\xb6\xa8\xfd", 8));
    CHECK(EVP_PKEY_sign_init(context) > 0 && EVP_PKEY_sign(context, a.data, &a.size, x, 32) > 0);
    CHECK(EVP_PKEY_sign(context, b.data, &b.size, x, 32) > 0 && !same(a, b));
    EVP_PKEY_CTX_free(context);
    EVP_PKEY_free(key);
    OPENSSL_free(x);
}

static void rules(void)
{
    for (const struct kind *k = kinds; k < kinds + KINDS; k++) {
        EVP_PKEY *key = generate(ours, k), *twin = moved(stock, k, key, EVP_PKEY_KEYPAIR);

        key_rules(k, key, twin);
        if (k->signs)
            signature_rules(k, key, twin);
        if (k->agrees)
            exchange_rules(k, key, twin);
        EVP_PKEY_free(key);
        EVP_PKEY_free(twin);
    }
    nonce_rules();
}

// All threads use the common keys from the start, and so race to make their twins.
static void *work(void *operations)
{
    for (long i = 0, done = 0; done < *(long *)operations; i++) {
        const struct kind *k = &kinds[i % KINDS];
        EVP_PKEY *key = generate(ours, k), *shared = common[i % KINDS], *peer;

        if (k->signs)
            CHECK(verify(ours, k->md, shared, NULL, sign(ours, k->md, shared, NULL, 160)) == 1);
        if (k->agrees) {
            CHECK(peer = received(key, sent(key)));
            CHECK(same(derive(ours, key, shared, NULL, 160), derive(ours, shared, peer, NULL, 160)));
            EVP_PKEY_free(peer);
        }
        EVP_PKEY_free(key);
        done += 1 + 2 * k->signs + 2 * k->agrees;
    }
    return NULL;
}

int main(int count, char **arguments)
{
    pthread_t threads[THREADS];
    long each;

    CHECK(count == 3 && (stock = OSSL_LIB_CTX_new()) && (ours = OSSL_LIB_CTX_new()));
    CHECK(OSSL_LIB_CTX_load_config(ours, arguments[1]));
    for (int i = 0; i < KINDS; i++)
        common[i] = generate(ours, &kinds[i]);
    if (strcmp(arguments[2], "rules") == 0)
        rules();
    each = atol(arguments[2]) / THREADS;
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_create(&threads[i], NULL, work, &each) == 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < KINDS; i++)
        EVP_PKEY_free(common[i]);
    OSSL_LIB_CTX_free(ours);
    OSSL_LIB_CTX_free(stock);
    return 0;
}
