#!/bin/sh
# Installs a built node as a systemd service, and starts it. Run it again to update: the
# settings and the key stay. With DESTDIR it only copies the files, below that folder.
set -eu

if [ $# -ne 1 ] || [ ! -f "$1" ]; then
	echo "usage: $0 BINARY, which go build ./cmd/rendezvous makes" >&2
	exit 2
fi
here=$(dirname "$0")
root=${DESTDIR:-}

install -D -m 755 "$1" "$root/usr/local/bin/rendezvous"
install -D -m 644 "$here/tandem-rendezvous.service" "$root/etc/systemd/system/tandem-rendezvous.service"
[ -e "$root/etc/tandem/node.yaml" ] || install -D -m 644 "$here/node.yaml" "$root/etc/tandem/node.yaml"
[ -e "$root/etc/tandem/secrets.env" ] || install -m 600 /dev/null "$root/etc/tandem/secrets.env"

if [ -z "$root" ]; then
	systemctl daemon-reload
	systemctl enable tandem-rendezvous
	systemctl restart tandem-rendezvous
fi
