/* Descriptors to talk over. None passes to a child unasked. A failure leaves its cause in errno. */
#pragma once

#include <glib.h>

/* A pair's ends both read and write, and its first may not block. A pipe's first end reads, and
 * never blocks. */
gboolean at_host_pair(int ends[2], gboolean blocks);
gboolean at_host_pipe(int ends[2]);

/* For reading; -1 if it cannot be opened. */
int at_host_open(const char *path);
int at_host_copy_of_input(void);

/* Takes -1 too. */
void at_host_close(int descriptor);

/* Over a pair. Returns the bytes that went, which may be none. */
gsize at_host_send(int descriptor, const void *bytes, gsize size);
gboolean at_host_end_sending(int descriptor);

/* Returns the bytes that came; 0 at the end, or -1 if there are none yet. */
gssize at_host_receive(int descriptor, void *bytes, gsize size);

/* Why nothing can listen there, or NULL if something can. Sets `*is_known` if the host exists. */
const char *at_host_try_address(const char *host, int port, gboolean *is_known);
