/* Which state of the user's code a run measured. */
#pragma once

#include <glib.h>

/* The commit of the git repository that holds the file or folder; NULL if there is none. It is
 * dirty if a tracked file has changed, or if this one is not tracked. */
char *at_git_commit_of(const char *path, gboolean *is_dirty);

/* Changes with the tracked files of the repository that holds the current folder, but for the one
 * at `except`. NULL if there is none. */
char *at_git_stamp(const char *except);
