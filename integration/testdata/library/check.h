/* For the programs here, which exit with 1 at the first thing that is wrong. */
#define TANDEM_IMPLEMENTATION
#include "tandem.h"

#define CHECK(condition) \
	do { \
		if (condition) break; \
		fprintf(stderr, "line %d: %s\n", __LINE__, #condition); \
		exit(1); \
	} while (0)
