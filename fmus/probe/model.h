/* The test probe's state and behaviour. tests/cli/probe builds it, and says what each setting does.
 * It is strict on purpose: a call that the standard forbids is an error, or aborts where no status can be returned. */
#include <fenv.h>
#include <math.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#ifdef _WIN32
#include <process.h>
void *LoadLibraryA(const char *), *GetProcAddress(void *, const char *);
#define setenv(name, value, replace) _putenv(name "=" value)
#define unsetenv(name) _putenv(name "=")
#define start(work) _beginthread((void (*)(void *))work, 0, 0)
#define crash() (*(volatile int *)8 = 0)
#define be_killed() _exit(0xC000013A)
/* MinGW links the older of Windows' two C runtimes, and Visual Studio this one. */
#define other_puts ((int (*)(const char *))GetProcAddress(LoadLibraryA("ucrtbase.dll"), "puts"))
#else
#include <pthread.h>
#define start(work) pthread_create(&(pthread_t){0}, 0, work, 0)
#define crash() (signal(SIGSEGV, SIG_DFL), raise(SIGSEGV))
#define be_killed() raise(SIGKILL)
#define other_puts puts
#endif

#ifdef LINGERS
static void *linger(void *nothing) { for (;;) usleep(20); }
__attribute__((constructor)) static void start_thread(void) { start(linger); }
#endif
#if defined LOADS_FAST_MATHS && defined __x86_64__
__attribute__((constructor)) static void flush_to_zero(void) { __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040); }
#endif
#ifdef UNLOAD_CRASHES
__attribute__((destructor)) static void unload(void) { abort(); }
#endif
#ifndef HIDDEN_GAIN
#define HIDDEN_GAIN 1.0
#endif
#ifdef BUNDLED
double bundled_gain(void);
#else
#define bundled_gain() 1.0
#endif

enum Status { OK, WARNING, DISCARD, ERROR, FATAL };
enum Mode { INSTANTIATED, CONFIGURATION, INITIALIZATION, EVENT, RUNNING, TERMINATED, FAILED, LOST };
/* Value references. STATE + i has the derivative RATE + i. A typed input at TYPED + i comes out at TYPED + TYPES + i. */
enum Reference {
    U, U2, U3, Y, GAIN, OFFSET, TAU, X0, TIME, STARTED, COUNT, PROCESS, STATE, RATE = STATE + 3, INDICATOR = RATE + 3,
    TYPED = 20, TYPES = 20, SIZE = 80, VECTOR_IN, VECTOR_OUT, MATRIX, MATRIX_OUT, SPARE = 1000, SPARES = 200
};

typedef struct { unsigned char bytes[64]; size_t size; } Slot;

typedef struct {
    double real[TYPED], vector_in[8], vector_out[8], matrix[6], spare[SPARES], memory, next_tick, slope;
    Slot slots[3 * TYPES];
    uint64_t size;
    const void *owner;
} State;

typedef struct {
    State now;
    enum Mode mode;
    bool fmi3, exchange, event_mode, early_return, was_set, logging, tracing;
    double stop, completed, gain_at_set_up;
    int saved_states;
    char name[128], settings[4096], kind[32], fault[32];
    void *environment;
    void (*log3)(void *, int, const char *, const char *);
    void (*const *log2)(void *, const char *, int, const char *, const char *, ...);
} Probe;

static double shared_total;
static _Thread_local double thread_total;

/* The settings are lines of "name value". */
static const char *setting(const Probe *p, const char *name) {
    char key[64];
    snprintf(key, sizeof key, "\n%s ", name);
    const char *found = strstr(p->settings, key);
    return found ? found + strlen(key) : NULL;
}

static double number(const Probe *p, const char *name, double otherwise) {
    return setting(p, name) ? atof(setting(p, name)) : otherwise;
}

static bool is(const Probe *p, const char *kind) { return !strcmp(p->kind, kind); }

static bool says(const Probe *p, const char *name, const char *value) {
    return setting(p, name) && !strncmp(setting(p, name), value, strlen(value));
}

static int say(const Probe *p, int status, const char *what, double value) {
    char text[256];
    if (setting(p, "quiet") && !p->logging) return status;
    snprintf(text, sizeof text, "%s=%g", what, value);
    if (p->fmi3) p->log3(p->environment, status, NULL, text);
    else (*p->log2)(setting(p, "wrong_pointer") ? (void *)p : p->environment, p->name, status, NULL, "%s=%g", what, value);
    return status;
}

static int refuse(Probe *p, const char *why) {
    p->mode = FAILED;
    return say(p, ERROR, why, p->now.real[TIME]);
}

static bool read_text(const char *path, char *text, size_t size) {
#ifdef _WIN32
    int MultiByteToWideChar(unsigned, unsigned long, const char *, int, wchar_t *, int);
    wchar_t wide[2048];
    /* From UTF-8, and without the slash that a URI has before the drive. */
    MultiByteToWideChar(65001, 0, path + (path[0] == '/' && path[2] == ':'), -1, wide, 2048);
    FILE *file = _wfopen(wide, L"r");
#else
    FILE *file = fopen(path, "r");
#endif
    if (!file) return false;
    text[fread(text, 1, size - 1, file)] = 0;
    return !fclose(file);
}

/* The number in the file that a setting names. */
static double outside_gain(const Probe *p) {
    char path[1024], text[64];
    if (!setting(p, "outside_file")) return 1;
    sscanf(setting(p, "outside_file"), "%1023[^\n]", path);
    return read_text(path, text, sizeof text) ? atof(text) : NAN;
}

/* A gain from many parameters, of which one matters. */
static double spare_gain(const Probe *p) {
    double gain = 1;
    if (setting(p, "spare")) for (int i = 0; i < SPARES; i++) gain += p->now.spare[i] * (i == 137 ? 1 : 1e-6);
    return gain;
}

static double drive(const Probe *p) {
    const double *r = p->now.real, sum = pow(r[U] + r[U2] + r[U3], number(p, "power", 1));
    const bool changed = r[TIME] >= number(p, "changed_from", -INFINITY) - 1e-9 && !(sum <= number(p, "changed_above", NAN));
    return (changed ? HIDDEN_GAIN : 1.0) * bundled_gain() * outside_gain(p) * spare_gain(p) * r[GAIN] * sum + r[OFFSET];
}

static void compute_rates(Probe *p) {
    double *r = p->now.real, *x = r + STATE, *rate = r + RATE;
    rate[0] = is(p, "lag") ? (drive(p) - x[0]) / r[TAU] : is(p, "stairs") || is(p, "latch") ? 0 : drive(p);
    if (is(p, "ball")) rate[0] = x[1], rate[1] = -9.81;
    if (is(p, "chatter")) rate[0] = r[COUNT] ? -1 : 1;
    if (is(p, "robertson")) {
        rate[0] = -0.04 * x[0] + 1e4 * x[1] * x[2];
        rate[2] = 3e7 * x[1] * x[1];
        rate[1] = -rate[0] - rate[2];
    }
    r[INDICATOR] = is(p, "ball") || is(p, "chatter") ? x[0] : is(p, "relay") ? r[U] - 0.5 : 1;
    if (is(p, "wave")) rate[0] = 0, r[INDICATOR] = sin(2 * acos(-1) * r[TIME] / r[TAU]) - r[OFFSET];
}

static void compute_outputs(Probe *p) {
    State *s = &p->now;
    if (p->mode <= INITIALIZATION) s->real[STATE] = setting(p, "starts_at_input") ? s->real[U] : s->real[X0];
    compute_rates(p);
    s->real[Y] = (is(p, "gain") ? drive(p) : is(p, "relay") ? s->real[COUNT] : s->real[STATE]) + s->memory;
    s->real[PROCESS] = setting(p, "spare_nan") ? NAN : getpid();
    memcpy(s->slots + TYPES, s->slots, TYPES * sizeof(Slot));
    for (int i = 0; i < 8; i++) s->vector_out[i] = s->real[GAIN] * s->vector_in[i];
}

static bool has_written(const Probe *p) {
    char path[1024];
    sscanf(setting(p, "needs_to_write"), "%1023[^\n]", path);
    FILE *file = fopen(path, "w");
    return file && (fputs("state", file), !fclose(file));
}

/* Strikes in the first step that starts at the fault's time or later. Ending early is left to the caller. */
static int strike(Probe *p, double time) {
    if (!*p->fault || time < number(p, "fault_time", 0) - 1e-9) return OK;
    if (!strcmp(p->fault, "nan")) p->now.memory = NAN;
    if (!strcmp(p->fault, "nan") || !strcmp(p->fault, "end")) return OK;
    const int status = !strcmp(p->fault, "discard") ? DISCARD : !strcmp(p->fault, "fatal") ? FATAL : ERROR;
    say(p, status, "fault at time", time);
    if (!strcmp(p->fault, "crash")) crash();
    if (!strcmp(p->fault, "kill")) be_killed();
    if (!strcmp(p->fault, "abort")) puts("last words"), other_puts("and some more"), abort();
    if (!strcmp(p->fault, "exit")) exit(7);
    while (!strcmp(p->fault, "hang")) sleep(1);
    if (status != DISCARD) p->mode = status == FATAL ? LOST : FAILED;
    return status;
}

static bool ends(const Probe *p) {
    return !strcmp(p->fault, "end") && p->now.real[TIME] >= number(p, "fault_time", 0) - 1e-9;
}

static void add_to_tally(const Probe *p) {
    char path[1024];
    sscanf(setting(p, "tally"), "%1023[^\n]", path);
    FILE *file = fopen(path, "a");
    if (file) fprintf(file, "%d %.17g\n", (int)getpid(), p->now.real[TIME]), fclose(file);
}

/* What happens once a step, whoever integrates. */
static void misbehave(Probe *p) {
    State *s = &p->now;
    struct timeval clock_time;
    const clock_t until = setting(p, "burn") ? clock() + number(p, "burn", 0) * CLOCKS_PER_SEC : 0;
    while (until && clock() < until) {}
    if (setting(p, "sleep")) usleep(1e6 * number(p, "sleep", 0));
    if (setting(p, "tally")) add_to_tally(p);
    if (says(p, "rounds_up", "stepping")) fesetround(FE_UPWARD);
    if (setting(p, "logs")) say(p, OK, "#r3# at time", s->real[TIME]);
    if (setting(p, "traces") && p->tracing) say(p, OK, "traced step", ++s->memory);
    if (setting(p, "prints")) printf("printed by the probe\n"), fflush(stdout);
    if (setting(p, "hidden_memory")) s->memory = 0.9 * s->memory + 0.1 * s->real[U];
    if (setting(p, "shares_globals")) s->memory = ++shared_total;
    if (setting(p, "thread_local")) s->memory = ++thread_total;
    if (setting(p, "noise")) {
        gettimeofday(&clock_time, NULL);
        s->memory = number(p, "noise", 0) * sin(clock_time.tv_usec + 1e6 * (clock_time.tv_sec % 1000) + 0.37 * getpid());
    }
#ifdef USES_RAND
    s->memory = rand() / (double)RAND_MAX;
#endif
}

static void handle_event(Probe *p) {
    double *r = p->now.real;
    if (is(p, "ball") && r[STATE] <= 0 && r[STATE + 1] < 0) r[STATE] = 1e-300, r[STATE + 1] *= -r[GAIN], r[COUNT]++;
    if (is(p, "sawtooth") && r[STATE] >= 1) r[STATE] -= floor(r[STATE]), r[COUNT]++;
    if (is(p, "chatter")) r[COUNT] = r[STATE] > 0;
    if (is(p, "wave")) compute_rates(p), r[STATE] += r[COUNT] != (r[INDICATOR] > 0), r[COUNT] = r[INDICATOR] > 0;
    if (is(p, "latch")) r[STATE] = r[U];
    if (is(p, "relay")) r[COUNT] = r[U] > 0.5;
    if (is(p, "stairs") && r[TIME] >= p->now.next_tick) {
        r[STATE] += 1 + drive(p);
        p->now.next_tick = r[STARTED] + (++r[COUNT] + 1) * r[TAU];
    }
    compute_outputs(p);
}

/* One Co-Simulation step, of which `*reached` says how far it came. */
static int do_step(Probe *p, double from, double length, double *reached, bool *has_event) {
    double *r = p->now.real;
    if (p->mode != RUNNING || p->exchange) return refuse(p, "step in the wrong mode at time");
    if (!(length > 0) || fabs(from - r[TIME]) > 1e-9) return refuse(p, "step that does not start at time");
    if (from + length > p->stop) return refuse(p, "step past the stop time from time");
    const int status = strike(p, r[TIME] = from);
    if (status != OK) return status;
    if (setting(p, "needs_to_write") && !has_written(p)) return p->mode = FAILED, ERROR;
    double to = from + length;
    if (!strcmp(p->fault, "end")) to = fmax(from, fmin(to, number(p, "fault_time", 0)));
    /* Returns early at each multiple of tau. */
    if (p->early_return) to = fmin(to, (floor(from / r[TAU] + 1e-6) + 1) * r[TAU]);
    if (to < from + length) length = to - from;
    compute_rates(p);
    r[STATE] += r[RATE] * (is(p, "lag") ? -expm1(-length / r[TAU]) * r[TAU] : length);
    if (p->now.slope != 0) r[STATE] += r[GAIN] * p->now.slope * length * length / 2, p->now.slope = 0;
    if (is(p, "ticker")) while (0.04 * (r[COUNT] + 1) <= to + 1e-11) r[STATE] = ++r[COUNT];
    misbehave(p);
    compute_outputs(p);
    r[TIME] = *reached = to;
    *has_event = p->event_mode && is(p, "sawtooth") && r[STATE] >= 1;
    if (!p->event_mode && (is(p, "stairs") || is(p, "sawtooth") || is(p, "relay"))) handle_event(p);
    p->was_set = false;
    return OK;
}

static void reset_parameters(Probe *p) {
    p->now.real[GAIN] = number(p, "gain", 1), p->now.real[OFFSET] = number(p, "offset", 0);
    if (setting(p, "spare")) for (int i = 0; i < SPARES; i++) p->now.spare[i] = number(p, "spare", 0);
    p->now.real[TAU] = number(p, "tau", 1), p->now.real[X0] = number(p, "x0", 0);
}

/* Like some real FMUs, it has a stop time of its own for when it is told none. */
static int set_up(Probe *p, double start, bool has_stop, double stop) {
    p->now.real[TIME] = start, p->stop = has_stop ? stop : 1, p->gain_at_set_up = p->now.real[GAIN];
    if (says(p, "parameters", "reset_in_set_up")) reset_parameters(p);
    return OK;
}

static int set_logging(Probe *p, bool on, size_t count, const char *const *categories) {
    p->logging = on;
    if (!count) p->tracing = on;
    while (count--) if (!strcmp(categories[count], "logEvents")) p->tracing = on;
    return OK;
}

/* Runs the shell command in a setting, with the resources' folder as $R. What it prints are further settings. */
static bool run_script(Probe *p, const char *name, const char *resources) {
    char command[4096], printed[1024] = "\n";
    if (!setting(p, name)) return true;
#ifdef _WIN32
    const char *form = "set \"R=%s\" & %.*s";
#else
    const char *form = "R='%s'; %.*s";
#endif
    snprintf(command, sizeof command, form, resources, (int)strcspn(setting(p, name), "\n"), setting(p, name));
    FILE *script = popen(command, "r");
    fread(printed + 1, 1, sizeof printed - 2, script);
    strncat(p->settings, printed, sizeof p->settings - strlen(p->settings) - 1);
    return !pclose(script);
}

static Probe *create(const char *name, const char *resources, bool fmi3, bool exchange) {
    char path[2048];
    Probe *p = calloc(1, sizeof *p);
    snprintf(path, sizeof path, "%ssettings.txt", resources);
    if (!read_text(path, p->settings, sizeof p->settings)) return free(p), NULL;
    if (!run_script(p, "first_script", resources)) return free(p), NULL;
    if (setting(p, "once_per_process") && (getenv("PROBE_EXISTS") || setenv("PROBE_EXISTS", "1", 1))) return free(p), NULL;
    snprintf(p->name, sizeof p->name, "%s", name);
    sscanf(setting(p, "kind"), "%31s", p->kind);
    if (setting(p, "fault")) sscanf(setting(p, "fault"), "%31s", p->fault);
    if (says(p, "rounds_up", "instantiated")) fesetround(FE_UPWARD);
    p->fmi3 = fmi3, p->exchange = exchange, p->now.size = 3;
    reset_parameters(p);
    return p;
}

static int enter_initialization(Probe *p, double start) {
    if (p->mode != INSTANTIATED) return refuse(p, "initialisation in the wrong mode at time");
    p->now.real[TIME] = p->now.real[STARTED] = start;
    p->mode = INITIALIZATION;
    if (says(p, "parameters", "reset_on_entering")) reset_parameters(p);
    return strike(p, -1e9);
}

static int exit_initialization(Probe *p) {
    if (p->mode != INITIALIZATION) return refuse(p, "not initialising at time");
    if (says(p, "parameters", "reset_on_leaving")) reset_parameters(p);
    if (says(p, "parameters", "read_in_set_up")) p->now.real[GAIN] = p->gain_at_set_up;
    if (says(p, "parameters", "kept_in_32_bits")) p->now.real[GAIN] = (float)p->now.real[GAIN];
    compute_outputs(p);
    if (setting(p, "clears_input")) p->now.real[U] = 0;
    p->now.next_tick = p->now.real[TIME] + p->now.real[TAU];
    p->mode = p->exchange || p->event_mode ? EVENT : RUNNING;
    p->was_set = false;
    return OK;
}

static int change_mode(Probe *p, enum Mode from, enum Mode to) {
    if (p->mode != from) return refuse(p, "illegal change of mode at time");
    p->mode = to;
    return OK;
}

static double *reals(Probe *p, unsigned reference, size_t *count) {
    if (reference >= SPARE) return *count = 1, p->now.spare + reference - SPARE;
    *count = reference < TYPED ? 1 : reference >= MATRIX ? 6 : p->now.size;
    if (reference < TYPED) return p->now.real + reference;
    return reference == VECTOR_IN ? p->now.vector_in : reference == VECTOR_OUT ? p->now.vector_out : p->now.matrix;
}

static int before_get(Probe *p) {
    if (p->mode == INSTANTIATED && !p->fmi3) return refuse(p, "get before initialisation at time");
    if (p->mode == RUNNING && !p->exchange && p->was_set) return refuse(p, "get after set at time");
    if (p->mode == INITIALIZATION ? !setting(p, "late_outputs") : p->exchange) compute_outputs(p);
    return setting(p, "warns") ? say(p, WARNING, "accuracy", 0.5) : OK;
}

static int before_set(Probe *p, unsigned reference) {
    const bool is_discrete_input = reference >= TYPED && reference < TYPED + TYPES;
    const bool is_input = reference <= U3 || reference == VECTOR_IN || is_discrete_input;
    const bool is_tunable = reference == GAIN || reference == OFFSET;
    p->was_set = true;
    if (is_tunable && p->mode > INITIALIZATION) p->now.real[COUNT] += !!setting(p, "counts_tuning");
    if (!is_input && p->mode == INITIALIZATION && says(p, "parameters", "refused_in_initialisation")) return ERROR;
    if ((reference == SIZE) != (p->mode == CONFIGURATION)) return refuse(p, "configuration mode misused at time");
    if (is_input && p->mode == INSTANTIATED && !p->fmi3) return refuse(p, "input set before initialisation at time");
    if (!is_input && !is_tunable && p->mode > INITIALIZATION) return refuse(p, "fixed variable set at time");
    if (p->mode == RUNNING && (is_discrete_input ? p->exchange || p->event_mode : is_tunable && p->exchange)) {
        return refuse(p, "discrete variable set outside an event at time");
    }
    return OK;
}

static int access_reals(Probe *p, const unsigned *references, size_t n, double *values, size_t total, bool set) {
    size_t done = 0, count;
    int status = set ? OK : before_get(p);
    for (size_t i = 0; i < n && status <= WARNING; i++, done += count) {
        double *own = reals(p, references[i], &count);
        if (done + count > total) return refuse(p, "too few values at time");
        if (!set && references[i] == Y && setting(p, "needs_input") && !p->now.real[U]) return refuse(p, "no input at time");
        if (set) status = before_set(p, references[i]);
        memcpy(set ? own : values + done, set ? values + done : own, count * sizeof(double));
    }
    return status > WARNING || done == total ? status : refuse(p, "too many values at time");
}

static Slot *slot(Probe *p, unsigned reference) { return p->now.slots + reference - TYPED; }

/* Values of any other type, of `size` bytes each. A size of 0 stands for strings. */
static int access_typed(Probe *p, const unsigned *references, size_t n, void *values, size_t size, bool set) {
    int status = set ? OK : before_get(p);
    for (size_t i = 0; i < n && status <= WARNING; i++) {
        void *own = references[i] == SIZE ? (void *)&p->now.size : slot(p, references[i])->bytes;
        void *given = (char *)values + i * size;
        if (set) status = before_set(p, references[i]);
        if (size) memcpy(set ? own : given, set ? given : own, size);
        else if (set) snprintf(own, 64, "%s", ((const char **)values)[i]);
        else ((const char **)values)[i] = own;
    }
    return status;
}

static int save_state(Probe *p, State **state) {
    if (!*state) *state = malloc(sizeof(State)), p->saved_states++;
    **state = p->now;
    (*state)->owner = p;
    return OK;
}

static int restore_state(Probe *p, const State *state) {
    if (state->owner != p || setting(p, "restore_crashes")) abort();
    if (setting(p, "restore_fails")) return refuse(p, "cannot restore at time");
    const double kept = p->now.real[STATE];
    p->now = *state;
    if (setting(p, "restore_lies")) p->now.real[STATE] = kept;
    p->mode = RUNNING, p->was_set = false;
    return OK;
}

/* The bytes are the state, and then the value of PROBE_SECRET. */
static int serialise(Probe *p, const State *state, char *bytes, size_t size) {
    if (says(p, "serialises", "by_crashing")) crash();
    while (says(p, "serialises", "by_hanging")) sleep(1);
    if (says(p, "serialises", "and_changes_course")) p->now.real[STATE] += 1;
    memcpy(bytes, state, sizeof(State));
    snprintf(bytes + sizeof(State), size - sizeof(State), "%s", getenv("PROBE_SECRET") ? getenv("PROBE_SECRET") : "");
    return OK;
}

static int deserialise(Probe *p, const char *bytes, State **state) {
    save_state(p, state);
    memcpy(*state, bytes, sizeof(State));
    (*state)->owner = says(p, "serialises", "pointers") ? NULL : p;
    if (says(p, "serialises", "wrongly")) (*state)->real[STATE] = (float)(*state)->real[STATE];
    if (says(p, "serialises", "only_the_time")) (*state)->real[STATE] = p->now.real[STATE];
    if (says(p, "serialises", "a_later_crash")) strcpy(p->fault, "crash"), strcat(p->settings, "\nfault_time 30");
    return OK;
}

static int free_state(Probe *p, State **state) {
    p->saved_states -= *state != NULL;
    free(*state);
    *state = NULL;
    return OK;
}

static int terminate(Probe *p) {
    if (p->mode >= FAILED) abort();
    p->mode = TERMINATED;
    return says(p, "cleanup", "error") ? ERROR : OK;
}

static void destroy(Probe *p) {
    if (p->mode == LOST || p->saved_states || says(p, "cleanup", "crash")) abort();
    while (says(p, "cleanup", "hang")) sleep(1);
    run_script(p, "last_script", "");
    if (setting(p, "once_per_process")) unsetenv("PROBE_EXISTS");
    free(p);
}

static int access_vector(Probe *p, enum Reference first, double *values, size_t count, bool set) {
    if (set && p->mode != RUNNING) return refuse(p, "states set outside continuous time at time");
    if (first == INDICATOR && p->now.real[TIME] > p->completed + number(p, "longest_step", INFINITY)) return DISCARD;
    if (!set) compute_rates(p);
    memcpy(set ? p->now.real + first : values, set ? values : p->now.real + first, count * sizeof(double));
    return OK;
}

static int complete_step(Probe *p, bool *has_event, bool *terminates) {
    if (p->mode != RUNNING) return refuse(p, "step completed in the wrong mode at time");
    misbehave(p);
    p->completed = p->now.real[TIME];
    *has_event = is(p, "sawtooth") && p->now.real[STATE] >= 1;
    *terminates = ends(p);
    return strike(p, p->now.real[TIME]);
}

static int update_discrete(Probe *p, bool *again, bool *has_next, double *next) {
    if (p->mode != EVENT) return refuse(p, "discrete update outside an event at time");
    const double count = p->now.real[COUNT];
    handle_event(p);
    *again = count != p->now.real[COUNT] || setting(p, "never_settles");
    *has_next = is(p, "stairs"), *next = p->now.next_tick;
    return OK;
}
