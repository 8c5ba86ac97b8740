/* Preloaded, this makes fdatasync wait while the file `hold` exists, and fail while `fail` does. */
#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

int fdatasync(int fd) {
    while (access("hold", F_OK) == 0) usleep(1000);
    if (access("fail", F_OK) != 0) return syscall(SYS_fdatasync, fd);
    errno = EIO;
    return -1;
}
