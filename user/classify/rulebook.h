/* The rules of one trace, the user's and the built-in ones, and the categories that they name. */
#pragma once

#include <stdint.h>

#include "classify/rules.h"

/* In place of a category, for the rules of NMT_WRAPPERS_GROUP. */
#define NMT_WRAPPER UINT16_MAX
#define NMT_SUBJECT_TEXTS 3

enum nmt_rule_set {
    NMT_USER_RULES,
    NMT_BUILTIN_RULES,
    NMT_RULE_SET_COUNT
};

/* The texts that each key's globs are tried on. */
struct nmt_subject {
    const char *texts[NMT_KEY_COUNT][NMT_SUBJECT_TEXTS];
};

struct nmt_rule_list {
    GArray *rules;
    GArray *categories; /* uint16_t for each rule */
    unsigned keys;      /* a bit for each that a category's rule uses */
};

struct nmt_rulebook {
    struct nmt_rule_list sets[NMT_RULE_SET_COUNT];
    GPtrArray *names;  /* by category: the fixed ones, then the rules' */
    GHashTable *ids;   /* by name */
    bool *has_matched; /* for each of the user's rules, even if another one decided */
};

/* `user_rules` may be NULL. */
struct nmt_rulebook *nmt_rulebook_new(GArray *user_rules);
void nmt_rulebook_free(struct nmt_rulebook *book);

/* Sets has_matched for all of the user's rules that match. */
void nmt_rulebook_note_matches(struct nmt_rulebook *book, const struct nmt_subject *subject);

/* The category of the first rule that matches, among the wrappers' rules or the others; or 0. */
uint16_t nmt_rule_list_match(const struct nmt_rule_list *list, const struct nmt_subject *subject,
                             bool among_wrappers);
