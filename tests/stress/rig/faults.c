// Preloaded into the daemon. A fault is on while a file of its name is in $STRESS_FAULTS.
// It reaches the journal, since SQLite writes with pwrite and all its syncs go through libc.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

static int is_on(const char *fault) {
    char path[PATH_MAX];
    int saved = errno;
    snprintf(path, sizeof path, "%s/%s", getenv("STRESS_FAULTS"), fault);
    int found = access(path, F_OK) == 0;
    errno = saved;
    return found;
}

static int fail(void) {
    errno = EIO;
    return -1;
}

static int sync_with(int (*real)(int), int fd) {
    if (is_on("fail-syncs")) return fail();
    return is_on("ignore-syncs") ? 0 : real(fd);
}

int fsync(int fd) { return sync_with(REAL(fsync), fd); }

int fdatasync(int fd) { return sync_with(REAL(fdatasync), fd); }

ssize_t pwrite64(int fd, const void *bytes, size_t size, off64_t offset) {
    return is_on("fail-writes") ? fail() : REAL(pwrite64)(fd, bytes, size, offset);
}
