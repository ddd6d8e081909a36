/* The functions of one binary, gathered from any number of symbol tables. */
#pragma once

#include <gelf.h>
#include <glib.h>

#include "binary/symbol.h"

/* A GArray of struct nmt_symbol. Add every table, then seal it before any lookup by address. */
GArray *nmt_symbols_new(void);
void nmt_symbols_add(GArray *symbols, Elf *elf);
/* The same for variables, which belong in an array of their own. */
void nmt_symbols_add_objects(GArray *symbols, Elf *elf);
void nmt_symbols_seal(GArray *symbols);

/* The function that covers `address`, under its most public name. Never just the nearest one. */
const struct nmt_symbol *nmt_symbols_at(const GArray *symbols, uint64_t address);

/* The same, but f for an address in f.cold or f.__part.1, which may lie before f. */
const struct nmt_symbol *nmt_symbols_function_at(const GArray *symbols, uint64_t address);

/* A linear search, for the few names asked of each binary. */
const struct nmt_symbol *nmt_symbols_named(const GArray *symbols, const char *name);

/* A new string: C++ and Rust names demangled, and any @VERSION dropped. */
char *nmt_symbol_demangle(const char *name, bool with_parameters);

/* A new string: a demangled name without its result, its parameters and the mark of a clone. */
char *nmt_symbol_bare_name(const char *name);
/* Cuts a compiler's copy of a C function, such as f.part.0 or f.cold, back to f. */
void nmt_symbol_cut_clone_mark(char *name);
