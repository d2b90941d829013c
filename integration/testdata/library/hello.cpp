// Prints the side-car's first feature, from C++.
#define TANDEM_IMPLEMENTATION
#include <tandem.h>

#include <iostream>

int main() {
	char text[64];
	tandem_peer *peer = tandem_start("peer", nullptr);
	tandem_json features = tandem_get(tandem_call(peer, "hello", nullptr), "features");
	std::cout << "feature " << tandem_text(tandem_first(features), text, sizeof text) << tandem_message(peer) << std::endl;
	tandem_close(peer);
}
