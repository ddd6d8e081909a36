/* LLVM's Scudo. */
#include "heap/allocator.h"

const struct nmt_allocator nmt_scudo_allocator = {.name = "scudo",
                                                  .prefix = "scudo_",
                                                  .inner_symbol = "5scudo",
                                                  .message = "Scudo ERROR: ",
                                                  .suspects = NMT_USUAL_SUSPECTS};
