/* Text that came from a target or a file, made safe to show. */
#pragma once

/*
 * Returns new valid UTF-8 that is one line and cannot steer a terminal: control and
 * direction-changing characters become \x1b or \u202e, and invalid bytes U+FFFD.
 */
char *nmt_text_printable(const char *text);
