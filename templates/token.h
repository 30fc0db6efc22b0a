/* C's tokens, for templates and for expressions. Nothing is skipped unless asked for, so a text
 * can be put together again from its tokens. */
#pragma once

#include <glib.h>

typedef enum {
    AT_TOKEN_END,
    AT_TOKEN_NEWLINE,
    AT_TOKEN_SPACE, /* includes a line continuation */
    AT_TOKEN_COMMENT,
    AT_TOKEN_NAME,
    AT_TOKEN_NUMBER,
    AT_TOKEN_STRING, /* in either kind of quotes */
    AT_TOKEN_PUNCTUATOR,
} at_token_kind;

typedef struct {
    at_token_kind kind;
    const char *start;
    int length;
} at_token;

/* Takes any token off the front of `*cursor`. */
at_token at_token_read(const char **cursor);

/* Like at_token_read, past white space and comments. */
at_token at_token_next(const char **cursor);
at_token at_token_peek(const char *cursor);

/* Takes the next token only if it is `text`. */
gboolean at_token_accept(const char **cursor, const char *text);
gboolean at_token_expect(const char **cursor, const char *text, GError **error);
gboolean at_token_expect_end(const char *cursor, GError **error);

gboolean at_token_is(at_token token, const char *text);
/* `texts` ends with NULL. */
gboolean at_token_is_any(at_token token, const char *const *texts);
char *at_token_text(at_token token);

/* Refuses `found` where `wanted` should stand. Returns FALSE. */
gboolean at_token_unexpected(at_token found, const char *wanted, GError **error);

/* The tokens from `start` to `end` on one line, without comments. */
char *at_tokens_text(const char *start, const char *end);

gboolean at_is_identifier(const char *text);

/* With _ for what an identifier cannot hold. */
char *at_as_identifier(const char *text);
