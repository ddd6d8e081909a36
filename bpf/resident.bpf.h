/* The calling process's RSS, exactly enough to tell what one call changed. */
#pragma once

#include "state.bpf.h"

#define RSS_COUNTERS 4
#define SWAP_COUNTER 2

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, __u64);
} landmark SEC(".maps");

/* BPF cannot follow a per-CPU pointer. All lie at one distance from a CPU's copy, as ours does. */
__noinline int find_cpu_offset(struct thread *thread, __u32 cpu)
{
    __u32 key = 0;
    void *pointers[] = {bpf_map_lookup_percpu_elem(&landmark, &key, cpu), &landmark};
    __u64 numbers[2];

    if (!thread)
        return 0;
    bpf_probe_read_kernel(numbers, sizeof(numbers), pointers);
    numbers[1] += bpf_core_field_offset(struct bpf_array, pptrs);
    bpf_probe_read_kernel(&thread->word, sizeof(thread->word), (void *)numbers[1]);
    thread->word = numbers[0] - thread->word;
    return 0;
}

/*
 * Changes gather in a cache, of the task before Linux 6.2 and of the CPU since. Other caches are
 * left out, so only the difference between two results on one CPU means anything.
 */
__noinline int count_pages(struct thread *thread, __u32 counter)
{
    struct task_struct *task = (struct task_struct *)bpf_get_current_task();
    __s32 cached = 0;

    if (!thread)
        return 0;
    if (bpf_core_field_exists(struct task_struct, rss_stat)) {
        const struct mm_struct___split *mm = (const void *)BPF_CORE_READ(task, mm);

        bpf_probe_read_kernel(
            &cached, sizeof(cached),
            (const __s32 *)__builtin_preserve_access_index(&task->rss_stat.count) + counter);
        bpf_probe_read_kernel(&thread->pages, sizeof(thread->pages),
                              (const __s64 *)__builtin_preserve_access_index(&mm->rss_stat) +
                                  counter);
    } else if (bpf_core_field_exists(struct mm_struct, rss_stat)) {
        const struct mm_struct *mm = BPF_CORE_READ(task, mm);
        struct percpu_counter *total =
            (void *)((const char *)__builtin_preserve_access_index(&mm->rss_stat) +
                     counter * bpf_core_type_size(struct percpu_counter));

        thread->pages = BPF_CORE_READ(total, count);
        bpf_probe_read_kernel(&cached, sizeof(cached),
                              (const char *)BPF_CORE_READ(total, counters) + thread->word);
    }
    thread->pages += cached;
    thread->cached_pages += cached;
    return 0;
}

__noinline int measure_on_cpu(struct thread *thread, __u32 cpu)
{
    if (!thread)
        return 0;
    find_cpu_offset(thread, cpu);
    thread->resident = thread->cached_pages = 0;
    for (__u32 counter = 0; counter < RSS_COUNTERS; counter++) {
        if (counter != SWAP_COUNTER) {
            count_pages(thread, counter);
            thread->resident += thread->pages;
        }
    }
    return 0;
}

/* Leaves the sum in thread->resident. */
static __always_inline void measure_resident(struct thread *thread)
{
    measure_on_cpu(thread, bpf_get_smp_processor_id());
}

static long add_next_cache(__u64 index, void *unused)
{
    struct thread *thread = own_storage(&threads);

    if (!thread)
        return 1;
    __s64 so_far = thread->resident;
    measure_on_cpu(thread, index + 1);
    thread->resident = so_far + thread->cached_pages;
    return 0;
}

/* The same with every CPU's cache, which on a large host can hold many megabytes. */
__noinline int measure_resident_exactly(struct thread *thread)
{
    measure_on_cpu(thread, 0);
    if (!bpf_core_field_exists(struct task_struct, rss_stat))
        bpf_loop(cpu_count - 1, add_next_cache, NULL, 0);
    return 0;
}
