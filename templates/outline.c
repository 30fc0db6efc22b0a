#include "templates/outline.h"

typedef struct {
    at_outline *outline;
    at_declaration current;
    gboolean started;  /* `current` holds more than comments */
    gboolean complete; /* no C declaration is under way */
    int call_depth;    /* 1 after a macro's name, and more within its arguments */
    int conditionals;  /* an #if left for the compiler stays in one piece */

    /* The C declaration under way. */
    int depth, angles; /* the second, of a C++ template's parameters */
    GPtrArray *declarators;
    at_token last, before_last;
    gboolean is_own, is_extern, is_function, in_initializer, in_enum, in_body;
} scanner;

static GHashTable *new_name_set(void) {
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

static gboolean is_reserved(at_token name) {
    static const char *const keywords[] = {
        "_Static_assert", "static_assert", "_Alignas", "alignas", "_Pragma", "asm",
        "typeof",         "void",          "char",     "short",   "int",     "long",
        "float",          "double",        "unsigned", "const",   NULL};
    return name.kind != AT_TOKEN_NAME || g_str_has_prefix(name.start, "__") ||
           at_token_is_any(name, keywords);
}

static gboolean is_tag_keyword(at_token token) {
    static const char *const keywords[] = {"struct", "union", "enum", NULL};
    return at_token_is_any(token, keywords);
}

static void define(scanner *s, GHashTable *kind, const char *name) {
    g_hash_table_add(kind, g_strdup(name));
    g_ptr_array_add(s->current.defines, g_strdup(name));
}

static void add_declarator(scanner *s, at_token name) {
    if (!is_reserved(name))
        g_ptr_array_add(s->declarators, at_token_text(name));
}

/* A prototype or an extern variable may name something in a library, which must keep its name. */
static void finish_c_declaration(scanner *s) {
    gboolean foreign = !s->is_own && (s->is_extern || s->is_function);
    for (guint i = 0; i < s->declarators->len; i++)
        if (foreign)
            g_ptr_array_add(s->current.defines, g_strdup(g_ptr_array_index(s->declarators, i)));
        else
            define(s, s->outline->symbols, g_ptr_array_index(s->declarators, i));
    g_ptr_array_set_size(s->declarators, 0);
    s->is_own = s->is_extern = s->is_function = s->in_initializer = s->in_body = FALSE;
    s->complete = TRUE;
}

static void open_braces(scanner *s) {
    gboolean tagged = is_tag_keyword(s->before_last);
    gboolean is_scope = s->last.kind == AT_TOKEN_STRING || at_token_is(s->last, "namespace") ||
                        at_token_is(s->before_last, "namespace"); /* in CUDA's C++ */
    s->in_body = is_scope || (s->is_function && !tagged && !is_tag_keyword(s->last));
    s->is_own = s->is_own || s->in_body;
    s->in_enum = at_token_is(tagged ? s->before_last : s->last, "enum");
    if (tagged)
        add_declarator(s, s->last);
}

/* A declared name is the one before a '(', '[', '=', ',' or ';' that no bracket encloses. */
static void scan_outermost(scanner *s, at_token token, const char *rest) {
    static const char *const after_names[] = {"(", "[", "=", ",", ";", "__attribute__", NULL};
    if (s->angles > 0 || (at_token_is(s->last, "template") && at_token_is(token, "<"))) {
        s->angles +=
            at_token_is(token, "<") - at_token_is(token, ">") - 2 * at_token_is(token, ">>");
    } else if (at_token_is(s->last, "operator") || at_token_is(s->before_last, "operator")) {
        s->is_function = TRUE;
    } else if (s->in_initializer) {
        s->in_initializer = !at_token_is(token, ",");
    } else if (at_token_is(token, "{")) {
        open_braces(s);
    } else if (at_token_is(token, "(") && at_token_accept(&rest, "*")) {
        at_token_accept(&rest, "const");
        add_declarator(s, at_token_peek(rest));
    } else if (at_token_is_any(token, after_names) && !is_tag_keyword(s->before_last)) {
        gboolean call = at_token_is(token, "("), attribute = at_token_is(token, "__attribute__");
        gboolean specifier =
            attribute && (at_token_is(s->last, "static") || at_token_is(s->last, "inline") ||
                          is_tag_keyword(s->last));
        if (!specifier)
            add_declarator(s, s->last);
        s->is_function = s->is_function || (call && !is_reserved(s->last));
        s->in_initializer = at_token_is(token, "=");
    }
    s->is_own = s->is_own || at_token_is(token, "static") || at_token_is(token, "typedef");
    s->is_extern = s->is_extern || at_token_is(token, "extern");
}

static void scan_enclosed(scanner *s, at_token token) {
    if (token.kind != AT_TOKEN_NAME || s->in_body || s->in_initializer || s->is_function)
        return;
    if (!s->in_enum)
        g_hash_table_add(s->outline->members, at_token_text(token));
    else if (s->depth == 1 && strchr("{,", *s->last.start))
        add_declarator(s, token);
}

static void scan_code(scanner *s, at_token token, const char *rest) {
    s->complete = FALSE;
    if (s->depth == 0)
        scan_outermost(s, token, rest);
    else
        scan_enclosed(s, token);
    s->depth += (strchr("([{", *token.start) != NULL) - (strchr(")]}", *token.start) != NULL);
    s->before_last = s->last;
    s->last = token;
    if (s->depth == 0 && at_token_is(token, s->in_body ? "}" : ";"))
        finish_c_declaration(s);
}

static void scan_directive(scanner *s, const at_line *line) {
    g_autofree char *name = at_token_text(at_token_peek(at_line_arguments(line)));
    gboolean is_define = at_token_is(line->directive, "define"), is_feature = name[0] == '_';
    if (!s->started)
        s->current.is_preamble =
            at_token_is(line->directive, "include") || (is_define && is_feature);
    if (is_define && !is_feature)
        define(s, s->outline->macros, name);
    s->conditionals += at_line_opens_conditional(line) - at_token_is(line->directive, "endif");
}

/* Only what stands in a macro, or is handed to one, can be pasted. */
static void scan_for_pieces(scanner *s, at_token token, gboolean is_directive) {
    g_autofree char *text = at_token_text(token);
    if (is_directive || s->call_depth > 1)
        g_hash_table_add(s->outline->pieces, g_strdup(text));
    if (is_directive)
        return;
    if (s->call_depth)
        s->call_depth += at_token_is(token, "(") - at_token_is(token, ")");
    if (s->call_depth <= 1)
        s->call_depth = g_hash_table_contains(s->outline->macros, text);
}

static void scan_line(scanner *s, const at_line *line) {
    gboolean is_directive = line->directive.kind != AT_TOKEN_END;
    if (is_directive)
        scan_directive(s, line);
    const char *cursor = is_directive ? at_line_arguments(line) : line->text;
    s->started = s->started || is_directive;
    for (at_token token; (token = at_token_next(&cursor)).kind != AT_TOKEN_END;) {
        s->started = TRUE;
        if (token.kind == AT_TOKEN_NAME || at_token_is(token, "##"))
            g_hash_table_add(s->current.uses, at_token_text(token));
        scan_for_pieces(s, token, is_directive);
        if (!is_directive)
            scan_code(s, token, cursor);
    }
}

static void clear_declaration(gpointer data) {
    at_declaration *declaration = data;
    g_ptr_array_unref(declaration->defines);
    g_hash_table_unref(declaration->uses);
}

static void begin_declaration(scanner *s, guint first) {
    s->current = (at_declaration){
        .first = first, .defines = g_ptr_array_new_with_free_func(g_free), .uses = new_name_set()};
    s->started = FALSE;
}

at_outline *at_outline_new(const GArray *lines) {
    at_outline *outline = g_new(at_outline, 1);
    *outline = (at_outline){g_array_new(FALSE, FALSE, sizeof(at_declaration)), new_name_set(),
                            new_name_set(), new_name_set(), new_name_set()};
    g_array_set_clear_func(outline->declarations, clear_declaration);
    g_autoptr(GPtrArray) declarators = g_ptr_array_new_with_free_func(g_free);
    const at_token none = {AT_TOKEN_END, "", 0};
    scanner s = {outline, .complete = TRUE, .declarators = declarators, none, none};
    begin_declaration(&s, 0);
    for (guint i = 0; i < lines->len; i++) {
        const at_line *line = &g_array_index(lines, at_line, i);
        scan_line(&s, line);
        if (!s.started && !line->text[strspn(line->text, " \t\n")])
            s.current.first = i + 1;
        if (s.started && ((s.complete && !s.conditionals) || i + 1 == lines->len)) {
            s.current.end = i + 1;
            g_array_append_val(outline->declarations, s.current);
            begin_declaration(&s, i + 1);
        }
    }
    clear_declaration(&s.current);
    return outline;
}

void at_outline_free(at_outline *outline) {
    g_array_unref(outline->declarations);
    g_hash_table_unref(outline->symbols);
    g_hash_table_unref(outline->macros);
    g_hash_table_unref(outline->members);
    g_hash_table_unref(outline->pieces);
    g_free(outline);
}

static gboolean is_needed(const at_declaration *declaration, GHashTable *used) {
    for (guint i = 0; i < declaration->defines->len; i++)
        if (g_hash_table_contains(used, g_ptr_array_index(declaration->defines, i)))
            return TRUE;
    return FALSE;
}

gboolean at_outline_may_paste(const at_outline *outline, GHashTable *used, const char *name) {
    if (!g_hash_table_contains(used, "##"))
        return FALSE;
    size_t length = strlen(name);
    g_autofree gboolean *starts_piece = g_new0(gboolean, length + 1);
    starts_piece[0] = TRUE;
    for (size_t start = 0; start < length; start++)
        for (size_t end = start + 1; starts_piece[start] && end < length + (start > 0); end++) {
            g_autofree char *piece = g_strndup(name + start, end - start);
            starts_piece[end] |= g_hash_table_contains(outline->pieces, piece);
        }
    return starts_piece[length];
}

static void use_pasted_names(const at_outline *outline, const at_declaration *d, GHashTable *used) {
    for (guint i = 0; i < d->defines->len; i++)
        if (at_outline_may_paste(outline, used, g_ptr_array_index(d->defines, i)))
            g_hash_table_add(used, g_ptr_array_index(d->defines, i));
}

static void keep(at_declaration *declaration, GHashTable *used) {
    declaration->kept = TRUE;
    GHashTableIter names;
    g_hash_table_iter_init(&names, declaration->uses);
    for (gpointer name; g_hash_table_iter_next(&names, &name, NULL);)
        g_hash_table_add(used, name);
}

/* C declares before it uses, so from the end backwards one sweep finds nearly all. */
static GHashTable *keep_needed(at_outline *outline, GHashTable *used, gboolean with_effects) {
    for (gboolean grew = TRUE; grew;) {
        grew = FALSE;
        for (guint i = outline->declarations->len; i-- > 0;) {
            at_declaration *d = &g_array_index(outline->declarations, at_declaration, i);
            if (d->kept)
                continue;
            use_pasted_names(outline, d, used);
            if (d->defines->len ? is_needed(d, used) : with_effects) {
                keep(d, used);
                grew = TRUE;
            }
        }
    }
    return used;
}

static GHashTable *set_of(const char *const *names) {
    GHashTable *set = g_hash_table_new(g_str_hash, g_str_equal);
    for (; *names; names++)
        g_hash_table_add(set, (gpointer)*names);
    return set;
}

GHashTable *at_outline_keep(at_outline *outline, const char *const *roots) {
    return keep_needed(outline, set_of(roots), TRUE);
}

GHashTable *at_outline_keep_all_but(at_outline *outline, const char *unwanted,
                                    const char *const *roots) {
    g_hash_table_unref(keep_needed(outline, set_of((const char *[]){unwanted, NULL}), FALSE));
    GHashTable *used = set_of(roots);
    for (guint i = 0; i < outline->declarations->len; i++) {
        at_declaration *d = &g_array_index(outline->declarations, at_declaration, i);
        if (d->kept)
            d->kept = FALSE;
        else
            keep(d, used);
    }
    return keep_needed(outline, used, TRUE);
}

void at_outline_drop(at_outline *outline, const char *const *names) {
    g_autoptr(GHashTable) unwanted = set_of(names);
    for (guint i = outline->declarations->len; i-- > 0;) {
        const at_declaration *d = &g_array_index(outline->declarations, at_declaration, i);
        if (d->defines->len ? is_needed(d, unwanted) : !d->is_preamble)
            g_array_remove_index(outline->declarations, i);
    }
}
