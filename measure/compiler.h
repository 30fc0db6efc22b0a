/* The C compiler: which one it is, and how to call it. */
#pragma once

#include "measure/process.h"
#include "templates/problem.h"

/* Asks the compiler. `*identity` is its family and major version, as in "clang 14"; `*fingerprint`
 * changes with any update of it. */
gboolean at_compiler_identify(const char *cc, at_scratch *scratch, const at_waiter *waiter,
                              char **identity, char **fingerprint, GError **error);

/* As much of the identity as the names of its files tell, without starting it: "gcc 12", "gcc" or
 * "". */
char *at_compiler_guess(const char *cc);

/* How the identity of a GPU's compiler starts. */
static inline const char *at_gpu_compiler_family(at_gpu_api api) {
    return api == AT_CUDA ? "nvrtc" : "opencl";
}

/* The command that builds emitted code. */
static inline const char *at_compiler_for(const at_setting *setting) {
    return setting->target.gpu.api == AT_CUDA ? "nvcc" : setting->cc;
}

/* In quotes, if a shell needs them. */
char *at_shell_word(const char *word);

/* As a shell would; none if it could not. */
char **at_words_split(const char *text);

/* A command or a list of flags, split as a shell would and joined again in one spelling. */
char *at_words_normalize(const char *what, const char *text, GError **error);

/* All the flags that compiling and linking a kernel for `setting` needs, quoted for a shell. */
char *at_compiler_flags(const at_setting *setting);

/* The C files that users' templates are linked with, in the same way. */
char *at_compiler_companions(const at_setting *setting);

/* What makes clang find a linker for another platform. */
const char *at_cross_linker_flag(at_platform platform);

/* The command that compiles `source` to `output`: an object, or if `shared` what the runner takes:
 * a shared library, or for a board an object with all that it needs of the user's. */
char **at_compiler_command(const at_setting *setting, const char *source, const char *output,
                           gboolean shared);

/* Why a compiler failed, on one line: its first error, else how it ended. */
char *at_compiler_complaint(const at_process *process);
