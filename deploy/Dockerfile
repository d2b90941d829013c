# From the root of the repository: docker build -f deploy/Dockerfile -t tandem-rendezvous .
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -o /out/rendezvous ./cmd/rendezvous && mkdir /out/state

FROM scratch
COPY --from=build /out/rendezvous /rendezvous
# A new volume takes its owner from this folder.
COPY --from=build --chown=65532:65532 /out/state /var/lib/tandem
COPY deploy/node.yaml /etc/tandem/node.yaml
USER 65532:65532
ENV TANDEM_CONFIG=/etc/tandem/node.yaml
VOLUME /var/lib/tandem
EXPOSE 7654/udp 7654/tcp
ENTRYPOINT ["/rendezvous"]
