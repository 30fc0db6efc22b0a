/* A temporary folder, with a janitor: a small process that outlives ours, however ours ends. It
 * then kills the process groups that we started and removes the folder. */
#pragma once

#include <glib.h>

typedef struct at_scratch at_scratch;

at_scratch *at_scratch_new(GError **error);

/* Returns once the folder is gone. */
void at_scratch_free(at_scratch *scratch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(at_scratch, at_scratch_free)

const char *at_scratch_folder(const at_scratch *scratch);

/* A path in the folder that has not been handed out before. */
char *at_scratch_path(at_scratch *scratch, const char *suffix);

/* Writes `text` to such a path, and returns it. */
char *at_scratch_write(at_scratch *scratch, const char *suffix, const char *text, GError **error);

void at_scratch_watch(at_scratch *scratch, GPid group);
void at_scratch_forget(at_scratch *scratch, GPid group);
