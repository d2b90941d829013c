/* Closes a peer whose last message is for a game that takes no turns, and wants the warning in its log: closing FLAG... */
#include "check.h"

static void count_warning(void *user, const char *line) { *(int *)user += strstr(line, "have not acknowledged") != NULL; }

int main(int argc, char **argv) {
	char code[128], params[256];
	int warnings = 0;
	CHECK(argc > 0);
	tandem_peer *host = tandem_start(NULL, (const char *const *)argv + 1), *guest = tandem_start(NULL, (const char *const *)argv + 1);
	tandem_json room = tandem_call(host, "host", "{\"game\": \"closing/1\", \"players\": 3, \"timeout_ms\": 60000}");
	snprintf(params, sizeof params, "{\"game\": \"closing/1\", \"code\": \"%s\"}", tandem_text(tandem_get(room, "code"), code, sizeof code));
	CHECK(tandem_call(guest, "join", params));
	CHECK(tandem_call(guest, "send", "{\"data\": \"Ynll\"}"));
	tandem_set_log(guest, count_warning, &warnings);
	tandem_close(guest);
	CHECK(warnings == 1);
	tandem_close(host);
	return 0;
}
