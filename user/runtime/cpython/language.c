#include "runtime/cpython/language.h"

#include "runtime/cpython/attributes.h"
#include "runtime/cpython/binary.h"
#include "runtime/cpython/variables.h"

struct interpreter {
    struct nmt_python_objects objects;
    struct nmt_python_kinds kinds;
};

/* A program may have loaded an interpreter that it has not started. */
static void *open_interpreter(const struct nmt_language_facts *facts)
{
    for (guint i = 0; i < facts->modules->all->len; i++) {
        const struct nmt_census_module *module =
            &g_array_index(facts->modules->all, struct nmt_census_module, i);
        const struct nmt_python_binary *binary = nmt_python_binary_of(module->image);
        if (!binary || binary->obstacle)
            continue;

        struct nmt_python_objects objects = {*facts, binary->layout, NULL};
        objects.layout.walk.interpreters += module->bias;
        if (!nmt_python_word(&objects, objects.layout.walk.interpreters))
            continue;
        struct interpreter *interpreter = g_new(struct interpreter, 1);
        objects.strings = g_string_chunk_new(NMT_PAGE_SIZE);
        interpreter->objects = objects;
        nmt_python_kinds_init(&interpreter->kinds, &interpreter->objects);
        return interpreter;
    }
    return NULL;
}

static void close_interpreter(void *state)
{
    struct interpreter *interpreter = state;

    nmt_python_kinds_clear(&interpreter->kinds);
    g_string_chunk_free(interpreter->objects.strings);
    g_free(interpreter);
}

static struct nmt_recognition recognise(void *state, uint32_t block, const uint64_t *words,
                                        size_t count)
{
    return nmt_python_recognise(&((struct interpreter *)state)->kinds, block, words, count);
}

static void list_variables(void *state, GArray *variables)
{
    const struct interpreter *interpreter = state;

    nmt_python_list_variables(&interpreter->kinds, variables);
    if (!interpreter->kinds.modules->len)
        g_ptr_array_add(
            interpreter->objects.facts.warnings,
            g_strdup(
                "the census recognised no Python module, so it lacks Python's types and variables. "
                "Debug hooks, as of PYTHONMALLOC=debug or -X dev, hide them"));
}

static char *variable_name(void *state, const struct nmt_variable *variable)
{
    return nmt_python_variable_name(&((struct interpreter *)state)->objects, variable);
}

static void list_members(void *state, uint64_t object, GArray *members)
{
    nmt_python_list_attributes(&((struct interpreter *)state)->objects, object, members);
}

const struct nmt_language nmt_python_language = {
    open_interpreter, close_interpreter,         recognise, list_variables, variable_name,
    list_members,     NMT_PYTHON_SMALL_VARIABLES};
