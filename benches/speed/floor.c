/* What no orchestrator can beat.
 *   floor ring STEPS [FILE.bin | FILE.csv]           the ring of m0.so to m9.so; prints the last m0.y1
 *   floor pipe TRIPS                                 a child that echoes three numbers
 *   floor via TRIPS COMMAND...                       the same, with a command that starts `floor echo` somewhere */
#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MODULES = 10, PORTS = 3, GEAR = 3, FLAG = 4, CELLS = 5, COLUMNS = 1 + MODULES * CELLS, SLOW = 4 };

/* FMI 2's functions ignore the arguments that only FMI 3's have. */
typedef int Access(void *, const unsigned *, size_t, void *, size_t);
typedef struct {
    void *instance;
    int (*advance)(void *, double, double, int, bool *, bool *, bool *, double *);
    Access *set[3], *get[3];
} Module;

/* Odd modules are FMI 3, in km/h and degC. Every third takes SLOW rows for a step. */
static bool is_fmi3(int m) { return m % 2; }
static bool is_slow(int m) { return m % 3 == 2; }

static bool load(Module *module, int m) {
    static const char *types[][3] = {{"Real", "Integer", "Boolean"}, {"Float64", "Int32", "Boolean"}};
    char name[32];
    sprintf(name, "./m%d.so", m);
    void *library = dlopen(name, RTLD_NOW);
    if (!library) return false;
    module->instance = ((void *(*)(void))dlsym(library, is_fmi3(m) ? "fmi3InstantiateCoSimulation" : "fmi2Instantiate"))();
    module->advance = dlsym(library, is_fmi3(m) ? "fmi3DoStep" : "fmi2DoStep");
    for (int call = 0; call < 6; call++) {
        sprintf(name, "fmi%d%set%s", 2 + is_fmi3(m), call < 3 ? "S" : "G", types[is_fmi3(m)][call % 3]);
        (call < 3 ? module->set : module->get)[call % 3] = dlsym(library, name);
    }
    return true;
}

static int ring(long steps, const char *name) {
    static const unsigned inputs[] = {0, 1, 2, 8, 10}, outputs[] = {3, 4, 5, 9, 11};
    const double step = 1.0 / 128;
    Module modules[MODULES];
    FILE *file = name ? fopen(name, "w") : NULL;
    int as_text = name && strstr(name, ".csv"), failed = name && !file;
    double row[COLUMNS] = {0}, reached;
    bool event, ends = false, early;

    for (int m = 0; m < MODULES; m++) failed |= !load(&modules[m], m);
    for (long done = 0; done < steps && !failed && !ends; row[0] = (double)++done * step) {
        for (int m = 0; m < MODULES; m++) {
            if (is_slow(m) && done % SLOW) continue;
            const Module *it = &modules[m];
            const double *from = &row[1 + CELLS * (m ? m - 1 : MODULES - 1)];
            double reals[] = {from[0] * (is_fmi3(m) ? 3.6 : 1 / 3.6), from[1] + (is_fmi3(m) ? -273.15 : 273.15), from[2]};
            int gear = (int)from[GEAR], flag = from[FLAG] != 0;
            failed |= it->set[0](it->instance, inputs, PORTS, reals, PORTS);
            failed |= it->set[1](it->instance, inputs + GEAR, 1, &gear, 1);
            failed |= it->set[2](it->instance, inputs + FLAG, 1, &flag, 1);
            failed |= it->advance(it->instance, row[0], is_slow(m) ? SLOW * step : step, 1, &event, &ends, &early, &reached);
        }
        for (int m = 0; m < MODULES; m++) {
            if (is_slow(m) && (done + 1) % SLOW) continue;
            const Module *it = &modules[m];
            double *to = &row[1 + CELLS * m];
            int gear, flag = 0;
            failed |= it->get[0](it->instance, outputs, PORTS, to, PORTS);
            failed |= it->get[1](it->instance, outputs + GEAR, 1, &gear, 1);
            failed |= it->get[2](it->instance, outputs + FLAG, 1, &flag, 1);
            to[GEAR] = gear, to[FLAG] = flag;
        }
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
    if (count >= 3 && !strcmp(words[1], "ring")) return ring(atol(words[2]), words[3]);
    if (count >= 4 && !strcmp(words[1], "via")) return command_trips(atol(words[2]), words + 3);
    if (count == 2) return echo();
    return count == 3 ? pipe_trips(atol(words[2])) : 2;
}
