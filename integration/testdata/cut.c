/* Prints a JSON string as tandem_text copies it into each size of buffer up to tandem_size, a line for each. */
#define TANDEM_IMPLEMENTATION
#include "tandem.h"

int main(int argc, char **argv) {
	for (size_t size = 1; size <= tandem_size(argv[1]); size++) {
		char *out = malloc(size);
		puts(tandem_text(argv[1], out, size));
		free(out);
	}
	return 0;
}
