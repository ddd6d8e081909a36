/* Files whose names differ only as generated names do, such as job-17.tmp and job-18.tmp. */
#pragma once

/* A new string that is the same for all of one family. It depends on no other file. */
char *nmt_family_key(const char *path);

/* A new string: what a name, or such a pattern, shares with another name, around a '*'. */
char *nmt_family_pattern(const char *pattern, const char *name);
