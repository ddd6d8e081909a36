#include "census_child.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "proc/pagemap.h"
#include "unit.h"

static bool read_patched(void *data, uint64_t address, void *buffer, size_t size)
{
    struct child *child = data;

    if (child->reads)
        g_array_append_vals(child->reads, &(struct nmt_span){address, address + size, 0}, 1);
    if (!nmt_memory_read(&child->memory, address, buffer, size))
        return false;
    for (size_t i = 0; i < MAX_PATCHES && size >= sizeof(uint64_t); i++) {
        uint64_t offset = child->patches[i].address - address;

        if (offset <= size - sizeof(uint64_t) && (!child->flickers || random_below(2)))
            memcpy((char *)buffer + offset, &child->patches[i].value, sizeof(uint64_t));
    }
    return true;
}

static const struct nmt_census_view *look(struct nmt_census_target *target,
                                          G_GNUC_UNUSED GError **error)
{
    return &((struct child *)target)->view;
}

/* Only the program itself, which has the classes and variables. */
static struct nmt_image *open_image(G_GNUC_UNUSED struct nmt_census_target *target,
                                    const struct nmt_vma *mapping)
{
    return strstr(mapping->path, "/workloads/") || g_str_has_prefix(mapping->path, "/usr/bin/")
               ? nmt_image_open(open(mapping->path, O_RDONLY | O_CLOEXEC), mapping->path, -1, NULL)
               : NULL;
}

static bool has_run(struct nmt_census_target *target)
{
    return ((struct child *)target)->flickers;
}

static void await_line(int fd)
{
    for (char byte = 0; byte != '\n';)
        assert_int_equal(read(fd, &byte, 1), 1);
}

void child_advance(struct child *child)
{
    assert_int_equal(write(child->input, "\n", 1), 1);
    await_line(child->output);
}

void child_start(struct child *child, const char *command_line)
{
    g_auto(GStrv) words = g_strsplit(command_line, " ", -1);

    *child =
        (struct child){.target = {look, open_image, has_run, 4 * NMT_GIB},
                       .no_stacks = nmt_spans_new(),
                       .no_threads = g_array_new(FALSE, FALSE, sizeof(struct nmt_thread_state))};
    assert_true(g_spawn_async_with_pipes(
        NULL, words, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL, &child->pid,
        &child->input, &child->output, NULL, NULL));
    await_line(child->output);
    child_advance(child);

    NMT_AUTOCLOSE int view =
        open(formatted("/proc/%d", child->pid), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    child->memory = nmt_memory_open(view);
    child->vmas = nmt_maps_read(view, "smaps", NULL);
    child->resident = nmt_pagemap_present(view, child->vmas, true);
    child->view =
        (struct nmt_census_view){{read_patched, child, child->vmas, child->resident, NULL},
                                 child->no_stacks,
                                 child->no_threads,
                                 {0}};
}

void child_end(struct child *child)
{
    kill(child->pid, SIGKILL);
    waitpid(child->pid, NULL, 0);
    close(child->input);
    close(child->output);
    nmt_memory_close(&child->memory);
    g_array_unref(child->vmas);
    g_array_unref(child->resident);
    g_array_unref(child->no_stacks);
    g_array_unref(child->no_threads);
}

struct nmt_census *child_census(struct child *child)
{
    return nmt_census_take(&child->target, &(struct nmt_census_options){.peeks = true}, NULL);
}
