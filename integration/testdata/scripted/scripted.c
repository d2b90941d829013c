/* A game that sdk_rooms_test.go drives. That file describes the commands. */
#define TANDEM_IMPLEMENTATION
#include "tandem.h"

static tandem_bytes on_save(void *user) { return (tandem_bytes){(const uint8_t *)"state", 5}; }

/* The state never changes, so the other callbacks have nothing to do. */
static void on_load(void *user, tandem_bytes state) {}
static void on_step(void *user, const tandem_step *step) {}
static void on_finished(void *user, int frame) {}

static const char *next_word(void) { return strtok(NULL, " \n"); }

static tandem_json advance(tandem_peer *peer) {
	const tandem_game game = {.save = on_save, .load = on_load, .step = on_step, .finished = on_finished};
	const tandem_bytes input = {NULL, 0};
	return tandem_advance(peer, &game, &input, atoi(next_word()));
}

static tandem_json call(tandem_peer *peer, const char *method) {
	char params[2048] = "{";
	for (const char *key = next_word(); key; key = next_word()) {
		const char *value = next_word();
		const char *quote = value[strspn(value, "0123456789")] ? "\"" : "";
		size_t n = strlen(params);
		snprintf(params + n, sizeof params - n, "%s\"%s\":%s%s%s", n > 1 ? "," : "", key, quote, value, quote);
	}
	return tandem_call(peer, method, strcat(params, "}"));
}

int main(int argc, char **argv) {
	tandem_peer *peer = tandem_start("peer", (const char *const *)argv + 1);
	char line[1024], text[32];
	while (fgets(line, sizeof line, stdin)) {
		const char *command = strtok(line, " \n");
		tandem_json result = strcmp(command, "advance") == 0 ? advance(peer) : call(peer, command);
		if (result) printf("ok %s", tandem_text(tandem_get(result, "status"), text, sizeof text));
		else printf("error %s", tandem_reason(peer));
		for (tandem_json r = tandem_first(tandem_get(result, "requests")); r; r = tandem_next(r))
			printf(" %s", tandem_text(tandem_get(r, "do"), text, sizeof text));
		puts("");
		fflush(stdout);
	}
	tandem_close(peer);
	return 0;
}
