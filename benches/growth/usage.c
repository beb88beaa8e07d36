/* `usage PROGRAM ARGUMENT...` prints the program's processor seconds and its peak memory in KiB, and ends as it did.
 * A child of Python would count Python's memory as its own. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int count, char **words) {
    struct rusage used;
    int status;
    if (count < 2) return 127;
    if (fork() == 0) {
        dup2(open("stdout.txt", O_WRONLY | O_CREAT | O_TRUNC, 0600), 1);
        execvp(words[1], words + 1);
        _exit(127);
    }
    if (wait3(&status, 0, &used) < 0) return 127;
    double seconds = used.ru_utime.tv_sec + used.ru_stime.tv_sec + 1e-6 * (used.ru_utime.tv_usec + used.ru_stime.tv_usec);
    printf("%f %ld\n", seconds, used.ru_maxrss);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 127;
}
