/* Reads lines of JSON as tandem.h does, and writes what it has understood of each. See parsers_test.go. */
#define TANDEM_IMPLEMENTATION
#include "tandem.h"

int main(void) {
	static char line[1 << 20], text[1 << 16], quoted[6 * sizeof text];
	static uint8_t data[1 << 16];
	while (fgets(line, sizeof line, stdin)) {
		tandem_json last = tandem_next(tandem_first(tandem_get(line, "pair")));
		size_t size = tandem_decode(tandem_get(last, "data"), data, sizeof data);
		tandem_quote(tandem_text(tandem_get(last, "text"), text, sizeof text), quoted, sizeof quoted);
		printf("{\"text\":%s,\"number\":%.17g,\"data\":[", quoted, tandem_number(tandem_get(last, "number")));
		for (size_t i = 0; i < size; i++) printf("%s%d", i ? "," : "", data[i]);
		puts("]}");
		fflush(stdout);
	}
	return 0;
}
