/* The `cc` of the tests under Wine. It runs Linux's MinGW and waits for it, which CreateProcess cannot do there. */
#include <string.h>
#include <windows.h>

int main(int count, char **words) {
    int (*spawn)(char **, int) = (void *)GetProcAddress(GetModuleHandleA("ntdll"), "__wine_unix_spawnvp");
    for (int i = 1; i < count; i++)
        for (char *slash; (slash = strchr(words[i], '\\'));) *slash = '/';
    words[0] = "x86_64-w64-mingw32-gcc";
    return spawn(words, TRUE);
}
