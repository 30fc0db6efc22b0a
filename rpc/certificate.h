/* What a tracker proves itself with, and what it asks for. */
#pragma once

#include <glib.h>

/* Makes a key, and a certificate for `name` that it has signed itself. Both are in PEM. */
gboolean at_certificate_make(const char *name, char **key, char **certificate, GError **error);

/* 256 random bits, as text. */
char *at_secret_make(GError **error);
