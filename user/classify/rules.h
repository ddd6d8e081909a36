/* A rules file, the user's or the built-in one. docs/rules.md has the format. */
#pragma once

#include <stddef.h>

#include "base/error.h"

/* The group whose frames are passed over in looking for an allocation's owner. */
#define NMT_WRAPPERS_GROUP ".wrappers"

enum nmt_rule_key {
    NMT_KEY_FUNCTION,
    NMT_KEY_MODULE,
    NMT_KEY_THREAD,
    NMT_KEY_PATH,
    NMT_KEY_OWNER,
    NMT_KEY_MAPPING,
    NMT_KEY_COUNT
};

struct nmt_rule {
    char *category;
    char *glob;
    enum nmt_rule_key key;
    char *file; /* a GRefString */
    unsigned line;
};

extern const char *const nmt_rule_key_names[NMT_KEY_COUNT + 1];

/* A GArray of struct nmt_rule, in the file's order. Errors start with "NAME:LINE: ". */
GArray *nmt_rules_parse(const char *text, size_t length, const char *name, GError **error);
GArray *nmt_rules_load(const char *path, GError **error);
GArray *nmt_rules_builtin(void);
GArray *nmt_rules_of_own_code(void);

bool nmt_rule_matches(const struct nmt_rule *rule, const char *text);
