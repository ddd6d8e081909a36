#include "unwind/memo.h"

#include <string.h>

#include "base/arithmetic.h"

#define MAX_GAP 3072

/*
 * Erasing a node strands those below it, which is harmless: ids are not reused, so nothing leads
 * to them, and the next miss teaches that part of the trie again.
 */
struct nmt_memo {
    struct nmt_memo_store store;
    struct nmt_memo_key *keys; /* a ring, in the order of insertion */
    GHashTable *present;       /* points into `keys` */
    unsigned capacity;
    unsigned next_slot;
    uint32_t last_id;
    uint32_t last_serial;
};

static guint hash_key(const void *data)
{
    const struct nmt_memo_key *key = data;

    return (guint)nmt_hash_word(key->value ^
                                nmt_hash_word((uint64_t)key->parent << 32 | key->index));
}

static gboolean same_key(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct nmt_memo_key)) == 0;
}

struct nmt_memo *nmt_memo_new(struct nmt_memo_store store, unsigned capacity)
{
    struct nmt_memo *memo = g_new(struct nmt_memo, 1);

    *memo = (struct nmt_memo){.store = store,
                              .keys = g_new0(struct nmt_memo_key, capacity),
                              .present = g_hash_table_new(hash_key, same_key),
                              .capacity = capacity};
    return memo;
}

void nmt_memo_free(struct nmt_memo *memo)
{
    if (!memo)
        return;
    g_hash_table_unref(memo->present);
    g_free(memo->keys);
    g_free(memo);
}

struct nmt_traced_process nmt_memo_process_state(const struct nmt_memo *memo, pid_t pid)
{
    return memo && memo->store.process_state ? memo->store.process_state(memo->store.data, pid)
                                             : (struct nmt_traced_process){0};
}

void nmt_memo_set_walker(struct nmt_memo *memo, pid_t pid, struct nmt_walker walker)
{
    if (!memo || !memo->store.set_walker)
        return;
    walker.serial = ++memo->last_serial;
    memo->store.set_walker(memo->store.data, pid, &walker);
}

static bool insert(struct nmt_memo *memo, const struct nmt_memo_key *key,
                   const struct nmt_memo_node *node)
{
    struct nmt_memo_key *slot = &memo->keys[memo->next_slot];

    if (slot->parent) {
        memo->store.erase(memo->store.data, slot);
        g_hash_table_remove(memo->present, slot);
        slot->parent = 0;
    }
    if (!memo->store.insert(memo->store.data, key, node))
        return false;
    *slot = *key;
    g_hash_table_add(memo->present, slot);
    memo->next_slot = (memo->next_slot + 1) % memo->capacity;
    return true;
}

/* Another thread can rewrite a stack between the kernel's comparison and its copy. */
static bool agrees_with_kernel(const struct nmt_unwinder *unwinder)
{
    const struct nmt_stack_copy *copy = unwinder->copy;

    if (copy->memo_position > unwinder->dependency_count)
        return false;
    return !copy->memo_position || !copy->memo_miss.value ||
           unwinder->dependencies[copy->memo_position - 1].value == copy->memo_miss.value;
}

/* Across a wide gap a second read is cheaper, and the pages in it may not exist. */
static uint16_t reach_of(const struct nmt_memo_word *words, unsigned count)
{
    uint32_t last = words->offset;

    for (unsigned i = 1; i < count; i++) {
        if (words[i].flags & NMT_WORD_REGISTER || words[i].offset <= last)
            continue;
        if (words[i].offset - last > MAX_GAP || words[i].offset - words->offset >= NMT_MEMO_WINDOW)
            break;
        last = words[i].offset;
    }
    return (uint16_t)(last - words->offset + sizeof(uint64_t));
}

void nmt_memo_learn(struct nmt_memo *memo, const struct nmt_unwinder *unwinder, uint32_t stack_id)
{
    const struct nmt_stack_copy *copy = unwinder->copy;

    /* Events that were already under way miss at the same node; the first has added it. */
    if (!unwinder->repeatable || !copy->memo_miss.parent || !agrees_with_kernel(unwinder) ||
        g_hash_table_contains(memo->present, &copy->memo_miss))
        return;
    const struct nmt_memo_word *words = unwinder->dependencies + copy->memo_position;
    unsigned word_count = unwinder->dependency_count - copy->memo_position;
    unsigned node_count = MAX(1, (word_count + NMT_MEMO_NODE_WORDS - 1) / NMT_MEMO_NODE_WORDS);
    if (memo->last_id > UINT32_MAX - node_count)
        return;

    /* Last node first, so that BPF never follows a chain that is half there. */
    uint32_t first_id = memo->last_id + 1;
    memo->last_id += node_count;
    for (unsigned i = node_count; i-- > 0;) {
        unsigned done = i * NMT_MEMO_NODE_WORDS;
        struct nmt_memo_key follows = {.parent = first_id + i - 1, .index = NMT_MEMO_NODE_WORDS};
        struct nmt_memo_node node = {.id = first_id + i,
                                     .stack_id = i == node_count - 1 ? stack_id : 0,
                                     .count = MIN(word_count - done, NMT_MEMO_NODE_WORDS)};

        for (unsigned word = 0; word < node.count; word++) {
            node.words[word] = words[done + word];
            node.words[word].reach = reach_of(words + done + word, word_count - done - word);
        }
        if (!insert(memo, i ? &follows : &copy->memo_miss, &node))
            return;
    }
}
