# Packs a Linux binary that is already built: by goreleaser, or by `make build`.
FROM alpine:3 AS certificates

FROM scratch
COPY --from=certificates /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY ipctl /usr/bin/ipctl
USER 65532:65532
ENTRYPOINT ["/usr/bin/ipctl"]
