/* The lab file: where a lab's servers are, how to know them, and the secret that they ask for. */
#pragma once

#include <glib.h>

enum { AT_TRACKER_PORT = 9190 };

typedef struct {
    char **servers; /* HOST:PORT */
    char *secret;   /* a token; with `user`, a password */
    char *user;     /* these three may be NULL */
    char
        *certificate; /* in PEM, of the servers or their authority; else the system's are trusted */
    char *server_name;   /* in their certificates; else their hosts' */
    gboolean is_exposed; /* others may read the file */
} at_lab_file;

/* `servers`, a list with commas, replaces the file's unless it is NULL. */
at_lab_file *at_lab_file_read(const char *path, const char *servers, GError **error);
void at_lab_file_free(at_lab_file *lab);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(at_lab_file, at_lab_file_free)

gboolean at_lab_file_write(const at_lab_file *lab, const char *path, GError **error);

/* Replaces a file at once, with one that only its owner may read. */
gboolean at_write_private(const char *path, const char *text, GError **error);
