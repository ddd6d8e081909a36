/*
 * Finding the calling process's mapping at an address, by walking the kernel's maple tree.
 * bpf_find_vma gives up while the mappings are locked, as they are whenever a probe is placed.
 */
#pragma once

#include "state.bpf.h"

#define MAX_TREE_DEPTH 16
#define NODE_ADDRESS_MASK (~0xffULL)
#define NODE_TYPE(node) ((node) >> 3 & 0xf)
#define RANGE_PIVOTS 15
#define ARANGE_PIVOTS 9

/* The index of the slot that covers `address`. Pivots are the slots' last addresses. */
__noinline int find_slot(__u64 pivots, __u32 count, __u64 address)
{
    __u32 slot = 0;

#pragma clang loop unroll(disable)
    for (__u64 pivot; slot < RANGE_PIVOTS && slot < count; slot++) {
        bpf_probe_read_kernel(&pivot, sizeof(pivot), (const __u64 *)pivots + slot);
        if (pivot >= address || (slot && !pivot))
            break;
    }
    return slot;
}

/* Replaces *node with its child, or in a leaf with its entry. */
__noinline int descend(__u64 *node, __u64 address)
{
    if (!node)
        return 0;
    __u64 base = *node & NODE_ADDRESS_MASK;
    __u64 slots = base + bpf_core_field_offset(struct maple_range_64, slot);
    __u32 count = RANGE_PIVOTS;

    if (NODE_TYPE(*node) == bpf_core_enum_value(enum maple_type, maple_arange_64)) {
        slots = base + bpf_core_field_offset(struct maple_arange_64, slot);
        count = ARANGE_PIVOTS;
    }
    __u32 slot =
        find_slot(base + bpf_core_field_offset(struct maple_range_64, pivot), count, address);
    bpf_probe_read_kernel(node, sizeof(*node), (const __u64 *)slots + slot);
    return 0;
}

/* Leaves a struct vm_area_struct's address in *found. Returns whether that is the one. */
__noinline int find_mapping(__u64 *found, __u64 address)
{
    struct task_struct *task = bpf_get_current_task_btf();

    if (!found)
        return 0;
    *found = (__u64)BPF_CORE_READ(task, mm, mm_mt.ma_root);
#pragma clang loop unroll(disable)
    for (int depth = 0, is_leaf = 0; depth < MAX_TREE_DEPTH && !is_leaf; depth++) {
        is_leaf = NODE_TYPE(*found) == bpf_core_enum_value(enum maple_type, maple_leaf_64);
        descend(found, address);
    }
    struct vm_area_struct *vma = (struct vm_area_struct *)*found;
    return BPF_CORE_READ(vma, vm_start) <= address && address < BPF_CORE_READ(vma, vm_end);
}
