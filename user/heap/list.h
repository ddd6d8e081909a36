/*
 * The allocators. Each has a folder here, which defines nmt_NAME_allocator (heap/allocator.h). The
 * C libraries come last, since another allocator in the same file replaces theirs.
 */
#pragma once

#define NMT_EACH_ALLOCATOR(X)                                                                      \
    X(jemalloc)                                                                                    \
    X(tcmalloc) X(mimalloc) X(rpmalloc) X(snmalloc) X(scudo) X(pymalloc) X(glibc) X(musl)
