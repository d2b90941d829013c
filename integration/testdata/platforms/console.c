/* Shows whether a game's side-car would have a console window.
 *
 *   console.exe detach PROGRAM...  runs a program with no console, as a game with a window of its own has none
 *   console.exe start PROGRAM...   runs a program as a careless client would
 *   with other arguments           stands in for the side-car, and writes "window" or "none" to console.txt */
#include <stdio.h>
#include <string.h>
#include <windows.h>

static int run(const char *verb, DWORD flags) {
	STARTUPINFOA startup = {.cb = sizeof startup};
	PROCESS_INFORMATION process;
	char *rest = strstr(GetCommandLineA(), verb) + strlen(verb);
	if (!CreateProcessA(NULL, rest, NULL, NULL, FALSE, flags, NULL, NULL, &startup, &process)) return 1;
	return WaitForSingleObject(process.hProcess, INFINITE) != WAIT_OBJECT_0;
}

int main(int argc, char **argv) {
	if (argc > 2 && strcmp(argv[1], "detach") == 0) return run(" detach ", DETACHED_PROCESS);
	if (argc > 2 && strcmp(argv[1], "start") == 0) return run(" start ", 0);
	FILE *out = fopen("console.txt", "w");
	return !out || fputs(IsWindowVisible(GetConsoleWindow()) ? "window" : "none", out) < 0 || fclose(out) != 0;
}
