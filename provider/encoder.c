// Encoders for the key types that have groups: stock's own, given a key's twin. Without them OpenSSL would export the
// key and import it again, which in 3.0 changes its point format, and fails for an EC key on the curve SM2.

#include <stdio.h>

#include <openssl/provider.h>

#include "provider.h"

// An encoder's functions are not told which encoder they serve, so each has a slot with functions of its own.
#define EIGHT(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7)
#define SLOTS(X) EIGHT(X, 0) EIGHT(X, 01) EIGHT(X, 02) EIGHT(X, 03) EIGHT(X, 04)  // in octal
enum { SLOT_COUNT = 050 };

static struct slot {
    OSSL_DISPATCH stock[MAX_FUNCTIONS], functions[MAX_FUNCTIONS];
    char properties[128];
} slots[SLOT_COUNT];

OSSL_ALGORITHM encoders[SLOT_COUNT + 1];

#define STOCK_ENCODER(n, NAME, name) OSSL_FUNC_encoder_##name(&slots[n].stock[OSSL_FUNC_ENCODER_##NAME])

static void load_legacy(void)
{
    OSSL_PROVIDER_load(stock_library, "legacy");
}

// A cipher that stock lacks may be the legacy provider's. The program's own default provider is given the same
// parameters, so it still refuses a cipher that the program has not loaded.
static int set_params(int n, void *context, const OSSL_PARAM params[])
{
    static CRYPTO_ONCE once = CRYPTO_ONCE_STATIC_INIT;
    OSSL_FUNC_encoder_set_ctx_params_fn *set = STOCK_ENCODER(n, SET_CTX_PARAMS, set_ctx_params);
    int ok;

    ERR_set_mark();
    if (!(ok = set(context, params)))
        CRYPTO_THREAD_run_once(&once, load_legacy);
    ERR_pop_to_mark();
    return ok || set(context, params);
}

#define DEFINE(n) \
    static int set_params_##n(void *context, const OSSL_PARAM params[]) { return set_params(n, context, params); } \
    static int encode_##n(void *context, OSSL_CORE_BIO *out, struct key *key, const OSSL_PARAM abstract[], \
                          int selection, OSSL_PASSPHRASE_CALLBACK *callback, void *argument) \
    { \
        return key && key_twin(key) \
            && STOCK_ENCODER(n, ENCODE, encode)(context, out, key->twin, abstract, selection, callback, argument); \
    }
#define LIST(n) {FUNCTION(ENCODER_SET_CTX_PARAMS, set_params_##n), FUNCTION(ENCODER_ENCODE, encode_##n)},
SLOTS(DEFINE)
static const OSSL_DISPATCH slot_functions[SLOT_COUNT][3] = {SLOTS(LIST)};

// With no function to import a key, they are used for our keys alone.
static const OSSL_DISPATCH common_functions[] = {
    FUNCTION(ENCODER_NEWCTX, NULL),
    FUNCTION(ENCODER_FREECTX, NULL),
    FUNCTION(ENCODER_GET_PARAMS, NULL),
    FUNCTION(ENCODER_GETTABLE_PARAMS, NULL),
    FUNCTION(ENCODER_SETTABLE_CTX_PARAMS, NULL),
    FUNCTION(ENCODER_DOES_SELECTION, NULL),
    {0},
};

// One that does not fit is left out, and OpenSSL then exports our keys to stock's.
void add_encoder(const OSSL_ALGORITHM *theirs)
{
    static int n;
    const char *format = strstr(theirs->property_definition, "output=");  // and the structure, which follows
    struct slot *s = slots + n;

    if (n == SLOT_COUNT || !format
        || snprintf(s->properties, sizeof s->properties, PROPERTY ",%s", format) >= (int)sizeof s->properties)
        return;
    merge(s->functions, s->stock, theirs->implementation,
          (const OSSL_DISPATCH *const[]){common_functions, slot_functions[n], NULL});
    encoders[n++] = (OSSL_ALGORITHM){theirs->algorithm_names, s->properties, s->functions, NULL};
}
