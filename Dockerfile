# An image of the braid command, with nothing else in it. See docs/operations.md.
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags=-s -o /image/braid ./cmd/braid \
	&& install -D -m 644 /etc/ssl/certs/ca-certificates.crt /image/etc/ssl/certs/ca-certificates.crt \
	&& install -d -m 1777 /image/tmp \
	&& install -d -o 65532 -g 65532 /image/data

FROM scratch
COPY --from=build /image /
USER 65532:65532
# This address is not loopback, so the server starts only with BRAID_TOKEN.
ENV BRAID_LISTEN=0.0.0.0:8090 BRAID_DATA=/data
EXPOSE 8090
VOLUME /data
ENTRYPOINT ["/braid"]
CMD ["serve"]
