/* What GLib lacks for files. A failure leaves its cause in errno. */
#pragma once

#include <glib/gstdio.h>

/* Without links; NULL if there is no such file. */
char *at_host_real_path(const char *path);

/* A text that changes when a file does; NULL if it is no regular file. */
char *at_file_stamp(const char *path);

gboolean at_host_can_read(const char *path);
gboolean at_host_link(const char *target, const char *path);
gboolean at_host_set_dates(const char *path, const GStatBuf *like);

/* Makes a file whose name has the XXXXXX at the end of `path` filled in. */
FILE *at_host_create_unique(char *path);

/* Does not follow links. */
void at_folder_remove(const char *folder);

/* FALSE if another process has the lock. It passes to a program that this one becomes. */
gboolean at_host_lock_current_folder(void);
