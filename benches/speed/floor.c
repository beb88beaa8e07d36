/* What no orchestrator can beat.
 *   floor ring LIBRARY STEPS [FILE.bin | FILE.csv]   ten modules in a Jacobi ring; prints the last m0.y1
 *   floor pipe TRIPS                                 a child that echoes three numbers
 *   floor via TRIPS COMMAND...                       the same, with a command that starts `floor echo` somewhere */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MODULES = 10, PORTS = 3, COLUMNS = 1 + MODULES * PORTS };

static int ring(const char *library, long steps, const char *name) {
    static const unsigned inputs[] = {0, 1, 2}, outputs[] = {3, 4, 5};
    const double step = 1.0 / 128;
    void *handle = dlopen(library, RTLD_NOW), *modules[MODULES];
    FILE *file = name ? fopen(name, "w") : NULL;
    if (!handle || (name && !file)) return 1;
    void *(*instantiate)(void) = dlsym(handle, "fmi2Instantiate");
    int (*advance)(void *, double, double, int) = dlsym(handle, "fmi2DoStep");
    int (*set)(void *, const unsigned *, size_t, double *) = dlsym(handle, "fmi2SetReal");
    int (*get)(void *, const unsigned *, size_t, double *) = dlsym(handle, "fmi2GetReal");
    int as_text = name && strstr(name, ".csv"), failed = 0;
    double row[COLUMNS] = {0};

    for (int m = 0; m < MODULES; m++) modules[m] = instantiate();
    for (long done = 0; done < steps && !failed; row[0] = (double)++done * step) {
        for (int m = 0; m < MODULES; m++) failed |= set(modules[(m + 1) % MODULES], inputs, PORTS, &row[1 + PORTS * m]);
        for (int m = 0; m < MODULES; m++) failed |= advance(modules[m], row[0], step, 1);
        for (int m = 0; m < MODULES; m++) failed |= get(modules[m], outputs, PORTS, &row[1 + PORTS * m]);
        if (as_text)
            for (int column = 0; column < COLUMNS; column++) fprintf(file, column + 1 < COLUMNS ? "%.17g," : "%.17g\n", row[column]);
        else if (file)
            fwrite(row, sizeof row, 1, file);
    }
    printf("%.17g\n", row[1]);
    return failed || (file && fclose(file));
}

static int pipe_trips(long trips) {
    int there[2], back[2];
    double values[PORTS] = {0};
    if (pipe(there) || pipe(back)) return 1;
    int is_child = fork() == 0, in = is_child ? there[0] : back[0], out = is_child ? back[1] : there[1];
    while (trips--) {
        if (!is_child && write(out, values, sizeof values) < 0) return 1;
        if (read(in, values, sizeof values) <= 0) return 1;
        if (is_child && write(out, values, sizeof values) < 0) return 1;
    }
    return !is_child && wait(NULL) < 0;
}

static int echo(void) {
    double values[PORTS];
    while (read(0, values, sizeof values) > 0)
        if (write(1, values, sizeof values) < 0) return 1;
    return 0;
}

static int command_trips(long trips, char **command) {
    int there[2], back[2];
    double values[PORTS] = {0};
    if (pipe(there) || pipe(back)) return 1;
    if (fork() == 0) return dup2(there[0], 0) < 0 || dup2(back[1], 1) < 0 || close(there[1]) || execvp(*command, command);
    close(back[1]);
    while (trips--)
        if (write(there[1], values, sizeof values) < 0 || read(back[0], values, sizeof values) <= 0) return 1;
    return close(there[1]) || wait(NULL) < 0;
}

int main(int count, char **words) {
    if (count >= 4 && !strcmp(words[1], "ring")) return ring(words[2], atol(words[3]), words[4]);
    if (count >= 4 && !strcmp(words[1], "via")) return command_trips(atol(words[2]), words + 3);
    if (count == 2) return echo();
    return count == 3 ? pipe_trips(atol(words[2])) : 2;
}
