#include "rpc/certificate.h"

#include "templates/error.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/x509v3.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_PKEY, EVP_PKEY_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(X509, X509_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(X509_EXTENSION, X509_EXTENSION_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BIO, BIO_free)

static gboolean fail(GError **error) {
    return at_fail(error, "cannot make the lab's keys: %s",
                   ERR_error_string(ERR_get_error(), NULL));
}

/* It is always valid: a board without a battery boots in 1970. */
static gboolean fill_in(X509 *x, const char *name, EVP_PKEY *key) {
    g_autofree char *dns = g_strconcat("DNS:", name, NULL);
    g_autoptr(X509_EXTENSION) alternative =
        X509V3_EXT_conf_nid(NULL, NULL, NID_subject_alt_name, dns);
    X509_NAME *subject = X509_get_subject_name(x);
    return alternative && X509_set_version(x, X509_VERSION_3) &&
           ASN1_INTEGER_set(X509_get_serialNumber(x), 1 + g_random_int() / 4) &&
           ASN1_TIME_set_string_X509(X509_getm_notBefore(x), "19691231000000Z") &&
           ASN1_TIME_set_string_X509(X509_getm_notAfter(x), "99991231235959Z") &&
           X509_NAME_add_entry_by_txt(subject, "CN", MBSTRING_ASC, (const guchar *)name, -1, -1,
                                      0) &&
           X509_set_issuer_name(x, subject) && X509_set_pubkey(x, key) &&
           X509_add_ext(x, alternative, -1) && X509_sign(x, key, EVP_sha256());
}

static char *text_of(BIO *memory) {
    char *data = NULL;
    long size = BIO_get_mem_data(memory, &data);
    return g_strndup(data, size);
}

gboolean at_certificate_make(const char *name, char **key, char **certificate, GError **error) {
    g_autoptr(EVP_PKEY) pair = EVP_EC_gen("P-256");
    g_autoptr(X509) x = X509_new();
    g_autoptr(BIO) key_text = BIO_new(BIO_s_mem());
    g_autoptr(BIO) certificate_text = BIO_new(BIO_s_mem());
    if (!pair || !fill_in(x, name, pair) || !PEM_write_bio_X509(certificate_text, x) ||
        !PEM_write_bio_PrivateKey(key_text, pair, NULL, NULL, 0, NULL, NULL))
        return fail(error);
    *key = text_of(key_text);
    *certificate = text_of(certificate_text);
    return TRUE;
}

char *at_secret_make(GError **error) {
    guchar bits[32];
    return RAND_bytes(bits, sizeof bits) == 1 || fail(error)
               ? g_compute_checksum_for_data(G_CHECKSUM_SHA256, bits, sizeof bits)
               : NULL;
}
