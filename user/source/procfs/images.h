/* Opening the very file that a process has mapped, once for all processes that map it. */
#pragma once

#include "binary/image.h"
#include "proc/maps.h"
#include "proc/proc.h"

struct nmt_images;

/* An image lasts while anyone holds it, or it is among the last few that were asked for. Any thread
 * may use them. */
struct nmt_images *nmt_images_new(const char *const *debug_directories);
struct nmt_images *nmt_images_ref(struct nmt_images *images);
void nmt_images_unref(struct nmt_images *images);

/* Keeps more of them, for a trace in which the same programs start again and again. */
void nmt_images_expect_many(struct nmt_images *images);

/* Closes what it need not keep if descriptors are short, and fails with EMFILE if they still are.
 */
bool nmt_images_make_room(struct nmt_images *images, GError **error);

/*
 * Returns a new reference. `proc` may be NULL or dead, and `root` -1; a file is then found by its
 * path, and taken only if it is still the same inode. In a zip archive, it is the member at the
 * mapping's offset. Fails as nmt_images_make_room does.
 */
struct nmt_image *nmt_images_open(struct nmt_images *images, const struct nmt_proc *proc, int root,
                                  const struct nmt_vma *mapping, GError **error);
