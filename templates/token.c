#include "templates/token.h"

#include "templates/error.h"

static gboolean is_name_char(char c) {
    return g_ascii_isalnum(c) || c == '_';
}

static gboolean continues_line(const char *p) {
    return p[0] == '\\' && p[1] == '\n';
}

static const char *skip_space(const char *p) {
    while (continues_line(p) || (*p != '\n' && g_ascii_isspace(*p)))
        p += continues_line(p) ? 2 : 1;
    return p;
}

static const char *skip_comment(const char *p) {
    if (p[1] == '*') {
        const char *end = strstr(p + 2, "*/");
        return end ? end + 2 : p + strlen(p);
    }
    while (*p && *p != '\n')
        p += continues_line(p) ? 2 : 1;
    return p;
}

/* Unlike C, a number ends before "..", so that 1..8 is a range. */
static const char *skip_number(const char *p) {
    for (p++; is_name_char(*p) || (*p == '.' && p[1] != '.') ||
              ((*p == '+' || *p == '-') && strchr("eEpP", p[-1]));)
        p++;
    return p;
}

static const char *skip_string(const char *p) {
    char quote = *p++;
    while (*p && *p != quote && *p != '\n')
        p += *p == '\\' && p[1] ? 2 : 1;
    return *p == quote ? p + 1 : p;
}

static const char *skip_punctuator(const char *p) {
    static const char pairs[] = "..->&&||==!=<=>=<<>>++--##**";
    for (const char *pair = pairs; *pair; pair += 2)
        if (p[0] == pair[0] && p[1] == pair[1])
            return p + 2;
    for (p++; (*p & 0xC0) == 0x80;) /* the rest of a UTF-8 character */
        p++;
    return p;
}

static at_token take(const char **cursor, at_token_kind kind, const char *end) {
    at_token token = {kind, *cursor, (int)(end - *cursor)};
    *cursor = end;
    return token;
}

at_token at_token_read(const char **cursor) {
    const char *p = *cursor;
    if (!*p)
        return take(cursor, AT_TOKEN_END, p);
    if (*p == '\n')
        return take(cursor, AT_TOKEN_NEWLINE, p + 1);
    if (g_ascii_isspace(*p) || continues_line(p))
        return take(cursor, AT_TOKEN_SPACE, skip_space(p));
    if (p[0] == '/' && (p[1] == '*' || p[1] == '/'))
        return take(cursor, AT_TOKEN_COMMENT, skip_comment(p));
    if (g_ascii_isdigit(*p) || (*p == '.' && g_ascii_isdigit(p[1])))
        return take(cursor, AT_TOKEN_NUMBER, skip_number(p));
    if (*p == '"' || *p == '\'')
        return take(cursor, AT_TOKEN_STRING, skip_string(p));
    if (!is_name_char(*p))
        return take(cursor, AT_TOKEN_PUNCTUATOR, skip_punctuator(p));
    while (is_name_char(*p))
        p++;
    return take(cursor, AT_TOKEN_NAME, p);
}

static gboolean is_blank(at_token token) {
    return token.kind == AT_TOKEN_NEWLINE || token.kind == AT_TOKEN_SPACE ||
           token.kind == AT_TOKEN_COMMENT;
}

at_token at_token_next(const char **cursor) {
    at_token token = at_token_read(cursor);
    while (is_blank(token))
        token = at_token_read(cursor);
    return token;
}

at_token at_token_peek(const char *cursor) {
    return at_token_next(&cursor);
}

gboolean at_token_accept(const char **cursor, const char *text) {
    const char *after = *cursor;
    if (!at_token_is(at_token_next(&after), text))
        return FALSE;
    *cursor = after;
    return TRUE;
}

gboolean at_token_expect(const char **cursor, const char *text, GError **error) {
    if (at_token_accept(cursor, text))
        return TRUE;
    g_autofree char *quoted = g_strdup_printf("'%s'", text);
    return at_token_unexpected(at_token_peek(*cursor), quoted, error);
}

gboolean at_token_expect_end(const char *cursor, GError **error) {
    at_token token = at_token_peek(cursor);
    return token.kind == AT_TOKEN_END || at_token_unexpected(token, "nothing more", error);
}

gboolean at_token_is(at_token token, const char *text) {
    return token.start[0] == text[0] && strncmp(token.start, text, token.length) == 0 &&
           !text[token.length];
}

gboolean at_token_is_any(at_token token, const char *const *texts) {
    while (*texts && !at_token_is(token, *texts))
        texts++;
    return *texts != NULL;
}

char *at_token_text(at_token token) {
    return g_strndup(token.start, token.length);
}

gboolean at_token_unexpected(at_token found, const char *wanted, GError **error) {
    if (found.kind == AT_TOKEN_END)
        return at_refuse(error, "expected %s, but the text ends", wanted);
    return at_refuse(error, "expected %s, found '%.*s'", wanted, MIN(found.length, 40),
                     found.start);
}

char *at_tokens_text(const char *start, const char *end) {
    GString *text = g_string_new(NULL);
    gboolean gap = FALSE;
    while (start < end) {
        at_token token = at_token_read(&start);
        if (!is_blank(token) && gap && text->len)
            g_string_append_c(text, ' ');
        if (!is_blank(token))
            g_string_append_len(text, token.start, token.length);
        gap = is_blank(token);
    }
    return g_string_free(text, FALSE);
}

gboolean at_is_identifier(const char *text) {
    return at_token_read(&text).kind == AT_TOKEN_NAME && !*text;
}

char *at_as_identifier(const char *text) {
    return g_strcanon(g_strconcat(g_ascii_isdigit(*text) ? "_" : "", text, NULL),
                      G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS, '_');
}
